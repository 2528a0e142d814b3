"""Training the heads that need a reader."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import toy_sample
from safetensors.torch import load_file

from glassdepth.checkpoints.source import resolve
from glassdepth.datasets.frames import frame_path, write_frame
from glassdepth.datasets.sample import SKY_DEPTH_M, Entry, Surface
from glassdepth.evaluation.geometry_metrics import normals_of
from glassdepth.geometry.camera import Camera
from glassdepth.network.heads import normals
from glassdepth.network.spec import SCENE_HEADS, Outputs
from glassdepth.training.examples import Examples, truth_at
from glassdepth.training.loop import train
from glassdepth.training.quantising import quantised, restored
from glassdepth.training.recipe import load_recipe
from glassdepth.training.scene_losses import scene_losses
from glassdepth.training.start import first_network

CAMERA = Camera(90, 90, 39.5, 29.5)
QUICK = ["size_px=56", "batch_size=2", "accumulation=2", "camera_effects=false", "warmup_steps=0", "precision=no"]


def labelled(seed):
    sample = toy_sample(seed)
    surface = (sample.tom_mask * Surface.MIRROR).astype(np.uint8)
    facing = normals_of(sample.depth_m, CAMERA)
    return replace(sample, camera=CAMERA, normals=facing, surface=surface, behind_m=sample.sensor_depth_m)


def test_the_heads_learn_on_a_frozen_trunk_that_stays_as_it_was(tiny_model, tmp_path):
    for seed in range(8):
        write_frame(frame_path(tmp_path / "frames", str(seed), "0"), labelled(seed))
    losses = []
    for steps in (1, 25):
        recipe = load_recipe(
            "bundled-base",
            [f"start={tiny_model}", *QUICK, f"steps={steps}", "head_rate=5e-3", "frozen_trunk=true", "feature_bits=16"],
        )
        checkpoint = train(recipe, [tmp_path / "frames"], tmp_path / str(steps))
        losses.append(json.loads((checkpoint / "progress.json").read_text())["validation"])
    for name in ("metres", "focal", "sky", "mirror", "behind"):
        assert losses[1][f"loss/{name}"] < 0.6 * losses[0][f"loss/{name}"], name
    for file in ("model.safetensors", "mask_head.safetensors"):
        torch.testing.assert_close(load_file(checkpoint / file), load_file(tiny_model / file), rtol=0, atol=0)
    assert list(resolve(checkpoint).spec.heads) == ["mask", *SCENE_HEADS]


def test_a_fine_tune_keeps_the_heads_unless_told_and_needs_no_labels_for_them(tiny_scene, plain_folder, tmp_path):
    settings = [f"start={tiny_scene}", "steps=2", "validation_share=0"]
    assert resolve(train(load_recipe("fine-tune", settings), [plain_folder], tmp_path / "run")).spec.gives_metres
    network, _, _ = first_network(load_recipe("fine-tune", [*settings, "scene_weight=0"]))
    assert network.reader is None and list(network.heads) == ["mask"]


@pytest.mark.parametrize("epoch", range(4))
def test_true_outputs_cost_nothing_flipped_or_not_and_at_any_estimated_focal_length(epoch):
    sample = replace(labelled(1), tom_mask=None)
    sample.depth_m[:3] = SKY_DEPTH_M
    recipe = load_recipe("bundled-base", ["size_px=56"])
    example = Examples([Entry("a", "a", lambda: sample, ())], recipe, augment=True)[0, epoch]
    truth = truth_at({name: values[None] for name, values in example.items()}, 70)
    disparity, sure = truth["disparity"], torch.full((1, 56, 70), 20.0)
    derived = normals.derived_normals(disparity[:, None], truth["focal"])
    assert (derived * truth["normals"] / 127).sum(1).median() > 0.995 and truth["focal"] == 1.5
    outputs = Outputs(
        depth_m=2 / disparity,
        focal=2 * truth["focal"],
        sky_logits=torch.where(disparity < 0.01, sure, -sure),
        normals=truth["normals"] / 127,
        mirror_logits=sure,
        behind_log_ratio=sure * np.log(2) / 20,
        confidence_logits=sure,
        patch_depth_m=2 / disparity,
        edges=torch.zeros(1, 6, 56, 70),
    )
    losses = {name: loss.item() for name, loss in scene_losses(outputs, truth, torch.zeros(1, 3, 56, 70)).items()}
    # Enlarging by the nearest pixel has left this truth's slope in small steps.
    assert losses.pop("flatness") < 0.07
    assert losses.pop("focal") == pytest.approx(np.log(2)) and max(losses.values()) < 0.011


@pytest.mark.parametrize("bits", [8, 4])
def test_quantised_features_are_small_and_within_half_a_step(bits):
    features = torch.randn(4, 200, 6, generator=torch.Generator().manual_seed(0)) * torch.logspace(-2, 2, 6)
    stored = quantised(features, bits)
    assert stored["features"].nbytes == features.numel() * bits // 8
    step = (features.amax(1, keepdim=True) - features.amin(1, keepdim=True)) / (2**bits - 1)
    assert ((restored(stored)["features"] - features).abs() <= 0.501 * step).all()
