"""The bundled model on its real encoder, and the manual's examples run with it."""

import re
import shlex
import shutil
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLE, SENSOR_FILE, TRUTH
from PIL import Image

import glassdepth
from glassdepth.checkpoints.source import resolve
from glassdepth.engines.torch_engine import TorchEngine
from glassdepth.files.maps import read_depth, read_mask
from glassdepth.files.video_reading import Timing
from glassdepth.files.video_writing import write_video
from glassdepth.network.spec import Outputs

ROOT = Path(__file__).parents[1]


def test_the_weights_are_small_and_match_pytorch(bundled):
    assert sum(path.stat().st_size for path in resolve().path.iterdir()) < 25e6
    result = glassdepth.load(device="cpu", precision="float").predict(EXAMPLE)
    values = TorchEngine(resolve(), "cpu")(result.photo.pixels, result.photo.size).disparity
    assert np.corrcoef(values.ravel(), result.coarse_disparity.ravel())[0, 1] > 0.999
    assert np.corrcoef(values.ravel(), bundled.predict(EXAMPLE).coarse_disparity.ravel())[0, 1] > 0.999


def test_the_examples_mirror_is_found_and_repaired(bundled):
    mirror, truth_m = read_mask(TRUTH / "mask.png"), read_depth(TRUTH / "depth.png")
    marked = bundled.predict(EXAMPLE).tom_mask > 0.5
    assert (marked & mirror).sum() > 0.7 * (marked | mirror).sum()
    repaired_m = bundled.repair(EXAMPLE, SENSOR_FILE).depth_m
    assert (np.abs(repaired_m / truth_m - 1) < 0.05)[mirror].mean() > 0.8


def test_mending_a_model_that_sees_into_the_mirror(bundled, monkeypatch):
    mirror, truth = read_mask(TRUTH / "mask.png"), 1 / read_depth(TRUTH / "depth.png")
    seen = np.where(mirror, truth / 2, truth)
    mender = glassdepth.load(base="glassdepth-base", device="cpu")
    monkeypatch.setattr(mender.base, "_engine", lambda *_: Outputs(3 * seen + 1))
    mended = (mender.predict(EXAMPLE).disparity - 1) / 3
    assert (np.abs(mended / truth - 1) < 0.05)[mirror].mean() > 0.8
    assert np.isclose(mended, seen, atol=1e-5)[~mirror].mean() > 0.97


@pytest.mark.parametrize("page", ["README.md", "docs/predict.md", "docs/metres.md"])
def test_the_manuals_examples_run(page, cli, with_bundled, offline):
    Path("photos").mkdir()
    shutil.copy(EXAMPLE, "photos/one.jpg")
    write_video(Path("clip.mp4"), [(np.asarray(Image.open(EXAMPLE)), Timing(0, 1, Fraction(1, 25), Fraction(25)))])
    text = (ROOT / page).read_text()
    # Brackets need the real VAE, so they are tested apart on a tiny one.
    commands = [line for line in re.findall(r"^glassdepth (.+)$", text, re.MULTILINE) if "dark.jpg" not in line]
    for command in commands:
        cli(*shlex.split(command))
    for program in re.findall(r"```python\n(.+?)```", text, re.DOTALL):
        exec(program, {})
    assert commands and Path("out/photo.preview.jpg").exists()


def test_a_fine_tune_on_thirty_frames_keeps_the_mask_and_the_size_and_repairs(cli, tmp_path):
    for part, source in (("rgb", EXAMPLE), ("depth", TRUTH / "depth.png"), ("mask", TRUTH / "mask.png")):
        (tmp_path / "my-data" / part).mkdir(parents=True)
        for index in range(30):
            shutil.copy(source, tmp_path / "my-data" / part / f"{index}{source.suffix}")
    cli("train", "fine-tune", "--data", tmp_path / "my-data", "--out", tmp_path / "run", "--set", "steps=1")
    start, tuned = resolve(), resolve(tmp_path / "run")
    assert (tuned.spec.heads, tuned.spec.preprocessing) == (start.spec.heads, start.spec.preprocessing)
    assert sum(path.stat().st_size for path in tuned.path.iterdir() if "optimizer" not in path.name) < 13e6
    repaired_m = glassdepth.load(tuned.path).repair(EXAMPLE, SENSOR_FILE).depth_m
    assert (np.abs(repaired_m / read_depth(TRUTH / "depth.png") - 1) < 0.05)[read_mask(TRUTH / "mask.png")].mean() > 0.8
