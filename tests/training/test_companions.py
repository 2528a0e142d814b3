"""Training the repair network, and a student of a teacher."""

import json
import sys

import numpy as np
import pytest
import torch
from conftest import picture, toy_sample
from safetensors.torch import load_file

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.checkpoints.source import resolve
from glassdepth.datasets.sample import Surface
from glassdepth.network.repair.spreading import robustly_fitted, spread, spread_planes
from glassdepth.rendering.depth_cameras import TrueView, read_view
from glassdepth.training.loop import Trainer, train
from glassdepth.training.recipe import load_recipe

QUICK = ["size_px=56", "feature_bits=16", "batch_size=2", "accumulation=2", "warmup_steps=0", "precision=no"]
ROWS, COLUMNS = np.indices((144, 192), np.float32)
WALL, MIRROR = 0.4 + COLUMNS / 900 + ROWS / 700, (abs(ROWS - 70) < 40) & (abs(COLUMNS - 90) < 50)


def scores(checkpoint):
    return json.loads((checkpoint / "progress.json").read_text())["validation"]


def test_spreading_carries_a_plane_across_a_gap_and_a_fit_ignores_what_is_wrong():
    wall, outside = torch.tensor(WALL)[None, None], torch.tensor(~MIRROR)[None, None].float()
    torch.testing.assert_close(spread_planes(wall * outside, outside), wall, rtol=0.005, atol=0)
    torch.testing.assert_close(spread(3 * outside, outside)[0], torch.full_like(wall, 3), rtol=1e-3, atol=0)
    fitted = robustly_fitted(7 * wall - 1, wall * (0.5 + outside / 2), torch.ones_like(wall))
    torch.testing.assert_close(fitted, wall, rtol=0.03, atol=0)


def test_simulated_cameras_are_right_on_a_wall_and_fail_on_a_mirror_in_every_way():
    surface, ones = (MIRROR * Surface.MIRROR).astype(np.uint8), np.ones_like(WALL)
    view = TrueView(WALL, ones + MIRROR, surface, ones, ones / 2)
    ratios = np.stack([read_view(np.random.default_rng(seed), view) / WALL for seed in range(200)])
    on_wall, on_mirror = ratios[:, ~MIRROR], ratios[:, MIRROR]
    assert np.isfinite(ratios).all() and (np.abs(on_wall[on_wall > 0] - 1) < 0.02).mean() > 0.9
    for ratio in (0, 0.5, 1):
        assert (np.abs(on_mirror - ratio) < 0.03).mean(1).max() > 0.9
    assert np.array_equal(read_view(np.random.default_rng(0), view) / WALL, ratios[0])


def test_a_repair_network_learns_resumes_and_is_used(frames, tiny_model, tmp_path, monkeypatch):
    def run(name, steps):
        settings = [f"start={tiny_model}", *QUICK, f"steps={steps}", "checkpoint_every=4", "validation_share=0.3"]
        settings.append("head_rate=3e-2")
        return train(load_recipe("bundled-repair", settings), [frames], tmp_path / name)

    first, whole, step = run("first", 1), run("whole", 8), Trainer._step
    assert scores(whole)["loss/overrule"] < 0.5 * scores(first)["loss/overrule"]
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(
            Trainer, "_step", lambda self, number, rest: step(self, number, rest) if number < 5 else sys.exit()
        )
        run("broken", 8)
    torch.testing.assert_close(*(load_file(path / "repair.safetensors") for path in (run("broken", 8), whole)))
    sample, model = toy_sample(0), glassdepth.load(tiny_model, device="cpu", repairer=tmp_path / "whole")
    assert model.repair(sample.photo(), sample.depth_m, trusted=True).confidence.shape == (60, 80)
    with pytest.raises(GlassdepthError, match="holds no repair network"):
        glassdepth.load(tiny_model, repairer=tiny_model)


def test_a_student_on_its_teachers_own_encoder_starts_out_as_the_teacher(frames, tiny_encoder, tiny_model, tmp_path):
    common = [f"start={tiny_encoder}", *QUICK, "taps=1,2,3,4", "head_width=8", "adapter_blocks=1", "feature_dropout=0"]
    teacher = train(load_recipe("bundled-base", [*common, "steps=6", "head_rate=1e-2"]), [frames], tmp_path / "teacher")
    settings = [*common, "steps=1", "head_rate=1e-9"]
    student = train(load_recipe("bundled-small", [*settings, f"teacher={teacher}"]), [frames], tmp_path / "student")
    assert scores(student)["loss/teacher_features"] < 0.05 and resolve(student).card.recipe["teacher"] == teacher.name
    assert scores(student)["loss/ssi"] == pytest.approx(scores(teacher)["loss/ssi"], rel=0.1)
    assert glassdepth.load(student, device="cpu").predict(picture()).depth_m.shape == (48, 64)
    with pytest.raises(GlassdepthError, match="must have the adapter"):
        train(load_recipe("bundled-small", [*settings, f"teacher={tiny_model}"]), [frames], tmp_path / "other")
