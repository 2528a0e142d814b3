"""Frames of unlike shapes in one step, early steps at a smaller size, and an encoder cut short."""

from dataclasses import replace

import pytest
import torch
from conftest import TINY_ENCODER, picture, toy_sample
from safetensors.torch import load_file
from transformers import Dinov2Config, Dinov2Model

import glassdepth
from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.datasets.frames import frame_path, write_frame
from glassdepth.training.loop import train
from glassdepth.training.objective import Objective
from glassdepth.training.recipe import load_recipe

QUICK = ["size_px=56", "whole_frames=true", "warmup_steps=0", "precision=no", "head_rate=1e-3"]


@pytest.fixture(scope="module")
def upright(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upright")
    for seed in range(5):
        sample = toy_sample(seed)
        turned = {name: getattr(sample, name).swapaxes(0, 1).copy() for name in ("colour", "depth_m", "tom_mask")}
        write_frame(frame_path(folder, f"upright{seed}", "0"), replace(sample, sensor_depth_m=None, **turned))
    return folder


@pytest.fixture
def seen(monkeypatch):
    """The shape of each batch that is trained on."""
    shapes, forward = [], Objective.forward

    def watched(self, batch):
        shapes.extend([tuple(batch["disparity"].shape)] * self.training)
        return forward(self, batch)

    monkeypatch.setattr(Objective, "forward", watched)
    return shapes


def test_frames_of_unlike_shapes_teach_together_what_they_do_one_by_one(tiny_model, frames, upright, seen, tmp_path):
    settings = [f"start={tiny_model}", *QUICK, "batch_size=8", "steps=1", "clip_norm=1e9"]
    runs = [
        train(load_recipe("paper", [*settings, f"accumulation={parts}"]), [frames, upright], tmp_path / str(parts))
        for parts in (1, 8)
    ]
    assert {shape[1:] for shape in seen[:2]} == {(56, 70), (70, 56)} and seen[0][0] + seen[1][0] == 8
    # After one step the optimiser's moments are the gradients.
    torch.testing.assert_close(*(load_file(run / "optimizer.safetensors") for run in runs), rtol=1e-3, atol=1e-5)


def test_early_steps_are_smaller_and_alone_see_the_early_data(tiny_model, frames, upright, seen, tmp_path):
    settings = [f"start={tiny_model}", *QUICK, "batch_size=1", "epochs=2", "validation_share=0"]
    recipe = load_recipe("paper", [*settings, "early_share=0.5", "early_size_px=42"])
    checkpoint = train(recipe, [frames], tmp_path / "run", early_data=[upright])
    assert sorted(seen[:17]) == [(1, 42, 56)] * 12 + [(1, 56, 42)] * 5 and seen[17:] == [(1, 56, 70)] * 17
    assert resolve(checkpoint).spec.preprocessing.height == 56
    with pytest.raises(glassdepth.GlassdepthError, match="would go unused"):
        train(load_recipe("paper", settings), [frames], tmp_path / "other", early_data=[upright])


def test_blocks_after_the_last_tap_are_left_out(frames, tmp_path):
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(**TINY_ENCODER | {"num_hidden_layers": 6})).save_pretrained(tmp_path / "encoder")
    settings = [f"start={tmp_path / 'encoder'}", *QUICK, "taps=1,2,3,5", "head_width=8", "steps=1", "tuned_blocks=1"]
    checkpoint = train(load_recipe("paper", settings), [frames], tmp_path / "run")
    assert len(load_network(resolve(checkpoint)).encoder.encoder.layer) == 5
    assert {key.split(".")[3] for key in load_file(checkpoint / "blocks.safetensors")} == {"4"}
    assert glassdepth.load(checkpoint, device="cpu").predict(picture()).disparity.shape == (48, 64)
