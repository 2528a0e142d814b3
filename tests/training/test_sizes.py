"""Frames of unlike shapes in one step, frames held in memory, and an encoder cut short."""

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
from glassdepth.datasets.sample import Entry, Sample
from glassdepth.evaluation.geometry_metrics import normals_of
from glassdepth.geometry.camera import Camera
from glassdepth.training.examples import Examples
from glassdepth.training.held import HeldExamples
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


def test_held_frames_come_a_shape_at_a_time_and_large_ones_in_smaller_batches(
    tiny_model, frames, upright, seen, tmp_path
):
    large = {name: getattr(toy_sample(0), name).repeat(2, 0).repeat(2, 1) for name in ("colour", "depth_m")}
    write_frame(frame_path(tmp_path / "large", "large", "0"), Sample(**large))
    settings = [f"start={tiny_model}", *QUICK, "steps=6", "validation_share=0", "hold_frames=true", "high_detail=true"]
    train(load_recipe("paper", settings), [frames, upright, tmp_path / "large"], tmp_path / "run")
    assert sorted(seen) == [(1, 112, 154)] + [(4, 56, 70)] * 3 + [(4, 70, 56)] * 2


def test_a_held_frame_is_flipped_as_a_streamed_one_is_and_lit_anew_at_each_visit():
    colour, depth_m, tom_mask = (getattr(toy_sample(0), name)[:56, :70] for name in ("colour", "depth_m", "tom_mask"))
    sample = Sample(colour, depth_m, tom_mask, normals=normals_of(depth_m, Camera(90, 90, 34.5, 27.5)))
    recipe = load_recipe("bundled-base", ["size_px=56", "batch_size=1"])
    entries, device = [Entry("a", "a", lambda: sample, ())], torch.device("cpu")
    held = [batch for (batch,) in HeldExamples(Examples(entries, recipe, False), 1, device).batches(range(8), 0, 1)]
    streamed = [Examples(entries, recipe, True)[0, epoch] for epoch in range(8)]
    assert len({batch["draws"][0, 0].item() for batch in held}) == 8
    for leans in (torch.lt, torch.gt):
        ours = next(batch for batch in held if leans(batch["normals"][0, 0].float().median(), 0))
        theirs = next(example for example in streamed if leans(example["normals"][0].float().median(), 0))
        assert ours.keys() == theirs.keys()
        for name in ("colour", "disparity", "tom_mask", "normals"):
            assert (ours[name][0].float() - theirs[name].float()).abs().mean() < 1e-3, name


def test_blocks_after_the_last_tap_are_left_out(frames, tmp_path):
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(**TINY_ENCODER | {"num_hidden_layers": 6})).save_pretrained(tmp_path / "encoder")
    settings = [f"start={tmp_path / 'encoder'}", *QUICK, "taps=1,2,3,5", "head_width=8", "steps=1", "tuned_blocks=1"]
    checkpoint = train(load_recipe("paper", settings), [frames], tmp_path / "run")
    assert len(load_network(resolve(checkpoint)).encoder.encoder.layer) == 5
    assert {key.split(".")[3] for key in load_file(checkpoint / "blocks.safetensors")} == {"4"}
    assert glassdepth.load(checkpoint, device="cpu").predict(picture()).disparity.shape == (48, 64)
