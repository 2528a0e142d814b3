"""The bundled model on its real encoder, and the manual's examples run with it."""

import re
import shlex
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLE, SENSOR_FILE, TRUTH, raw_image, write_recording
from PIL import Image

import glassdepth
from glassdepth.checkpoints.source import BUNDLED, resolve
from glassdepth.engines.torch_engine import TorchEngine
from glassdepth.files.maps import read_depth, read_mask
from glassdepth.files.video_reading import Timing
from glassdepth.files.video_writing import write_video
from glassdepth.inference.mending import mend_prediction
from glassdepth.network.spec import SCENE_HEADS, Outputs

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", BUNDLED)
def test_the_weights_are_small_give_every_output_and_match_pytorch(name):
    source = resolve(name)
    assert sum(path.stat().st_size for path in source.path.iterdir()) < 25e6
    assert list(source.spec.heads) == ["mask", *SCENE_HEADS]
    exact, rounded = (
        glassdepth.load(name, device="cpu", precision=kind).predict(EXAMPLE) for kind in ("float", "auto")
    )
    values = 1 / TorchEngine(source, "cpu")(exact.photo.pixels, exact.photo.size).depth_m
    assert np.corrcoef(values.ravel(), exact.coarse_disparity.ravel())[0, 1] > 0.999
    assert np.corrcoef(values.ravel(), rounded.coarse_disparity.ravel())[0, 1] > 0.999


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
    base, own = mender.base.predict(EXAMPLE), bundled.predict(EXAMPLE)
    assert np.array_equal(mend_prediction(base, own, np.zeros_like(truth)).disparity, base.disparity)
    assert mend_prediction(base, own, np.ones_like(truth)) is own


@pytest.mark.parametrize("page", ["README.md", "docs/predict.md", "docs/metres.md", "docs/repair.md"])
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
    assert commands and list(Path("out").glob("photo.*"))


def test_the_robots_page_runs_and_its_onnx_files_need_no_torch(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo, sensor = (
        np.asarray(Image.open(shutil.copy(*pair))) for pair in ((EXAMPLE, "photo.jpg"), (SENSOR_FILE, "sensor.png"))
    )
    images = {"/camera/color/image_raw": (photo, "rgb8"), "/camera/depth_registered/image": (sensor, "16UC1")}
    write_recording(Path("drive.bag"), [(topic, 1, *raw_image(*image)) for topic, image in images.items()])
    text = (ROOT / "docs/robotics.md").read_text()
    for command in re.findall(r"^glassdepth (.+)$", text, re.MULTILINE):
        cli(*shlex.split(command))
    live, bare = re.findall(r"```python\n(.+?)```", text, re.DOTALL)
    exec(live, names := {})
    ending = "import sys; assert not {'torch', 'glassdepth'} & set(sys.modules); np.save('bare', depth_m[0])"
    subprocess.run([sys.executable, "-c", bare + ending], check=True)
    assert np.isclose(np.load("bare.npy"), names["to_avoid"], rtol=0.03).mean() > 0.95
    assert Path("out/drive.repaired.bag").exists()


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
