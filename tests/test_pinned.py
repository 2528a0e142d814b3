"""Results that no refactoring may move. Change a figure only together with the method or the weights."""

import json

import numpy as np
import pytest
import torch
from conftest import EXAMPLE

from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.files.photos import read_photo
from glassdepth.network.spec import Inputs
from glassdepth.training.loop import train
from glassdepth.training.recipe import load_recipe

COMMON = ["size_px=56", "steps=3", "warmup_steps=1", "head_rate=1e-3", "mask_weight=1", "precision=no"]
COMMON += ["camera_effects=true", "relative_weight=1", "guidance=floored", "random_tone_mapping=true"]
NEW_HEAD = ["head_width=16", "adapter_blocks=1", "encoder_rate=0", "cache_features=true", "optimizer=muon"]


@pytest.mark.parametrize(
    ("start", "settings", "expected"),
    [
        ("tiny_model", ["encoder_rate=1e-4"], [2.42329, 0.13064, 0.11765, 0.90949]),
        ("tiny_encoder", [*NEW_HEAD, "feature_dropout=0.1"], [3.75698, 0.12283, 0.17375, 0.90254]),
    ],
)
def test_a_seeded_runs_losses(request, frames, tmp_path, start, settings, expected):
    recipe = load_recipe("paper", [f"start={request.getfixturevalue(start)}", *COMMON, *settings])
    scores = json.loads((train(recipe, [frames], tmp_path) / "progress.json").read_text())["validation"]
    losses = [scores[f"loss/{name}"] for name in ("ssi", "relative", "guidance", "mask")]
    assert losses == pytest.approx(expected, rel=5e-3)


def test_the_bundled_models_output():
    source, photo = resolve(), read_photo(EXAMPLE)
    pixels = torch.from_numpy(source.spec.preprocessing.prepare(photo.pixels, photo.size))[None]
    with torch.no_grad():
        outputs = load_network(source)(Inputs(pixels))
    maps = outputs.disparity, outputs.tom_logits
    disparity, logits = (torch.nn.functional.adaptive_avg_pool2d(values, (2, 3)).ravel() for values in maps)
    np.testing.assert_allclose(disparity, [1.42381, 1.42394, 1.70056, 1.39649, 1.48761, 1.7081], atol=1e-4)
    np.testing.assert_allclose(logits, [-9.37, 5.331, 2.1139, -8.3376, -6.6377, -6.7771], atol=2e-3)
