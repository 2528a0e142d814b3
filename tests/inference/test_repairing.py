import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import EXAMPLE, SENSOR_FILE, TRUTH, picture
from PIL import Image

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.files.maps import read_depth, read_mask

SENSOR = np.asarray(Image.open(SENSOR_FILE))


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.zeros((48, 64), np.uint16), "too few readings"),
        (np.full((48, 64), np.nan), "too few readings"),
        (np.full((48, 64), 2000.0), "--unit"),
        (np.full((48, 48), 2.0), "aspect ratios"),
        (np.full((48, 64), 200, np.uint8), "8-bit"),
    ],
)
def test_unusable_depth_is_refused(tiny, depth, cause):
    with pytest.raises(GlassdepthError, match=cause):
        tiny.repair(picture(), depth)


def test_a_prediction_stands_in_for_its_photo_and_any_array_type_for_a_map(bundled, monkeypatch):
    mask, fields = read_mask(TRUTH / "mask.png"), {"fx": 400, "fy": 400, "cx": 224, "cy": 168}
    expected = bundled.repair(EXAMPLE, SENSOR, mask=mask, camera=glassdepth.Camera(**fields)).depth_m
    prediction = bundled.predict(EXAMPLE)
    monkeypatch.setattr(bundled, "_engine", None)
    for kind in (np.asarray, Image.fromarray, torch.tensor):
        assert np.array_equal(
            bundled.repair(prediction, kind(SENSOR), mask=kind(mask), camera=fields).depth_m, expected
        )


def test_repair_of_a_folder_never_overwrites_the_sensors_files(cli, plain_folder, tiny_model, tmp_path):
    common = "--model", tiny_model, "--trust-depth", "--out", tmp_path / "out", "--depth"
    assert "fit residual" in cli(
        "repair", plain_folder / "rgb", "--mask", plain_folder / "mask", *common, plain_folder / "depth_sensor"
    )
    assert {path.name for path in (tmp_path / "out").glob("0.*")} == {
        f"0.{name}" for name in ("depth.png", "confidence.png", "replaced.png", "repair.json")
    }
    sensor = tmp_path / "out/0.depth.png"
    before = sensor.read_bytes()
    cli("repair", plain_folder / "rgb/0.png", *common, sensor)
    assert sensor.read_bytes() == before and (tmp_path / "out/0.png.depth.png").exists()


def test_repair_is_scored_beside_both_baselines(cli, with_bundled):
    for part, source in {
        "rgb": EXAMPLE,
        "depth": TRUTH / "depth.png",
        "mask": TRUTH / "mask.png",
        "depth_sensor": SENSOR_FILE,
    }.items():
        Path("set", part).mkdir(parents=True)
        shutil.copy(source, f"set/{part}/a{source.suffix}")
    cli("evaluate", "set", "--repair", "--json", "scores.json")
    sensor, filled, repaired = (model["metrics"] for model in json.loads(Path("scores.json").read_text())["models"])
    assert sensor["tom"]["delta_1.05"] <= filled["tom"]["delta_1.05"] < 0.2 < 0.9 < repaired["tom"]["delta_1.05"]
    assert repaired["all"]["readings_kept"] > 0.99


def test_a_run_says_which_scale_it_assumed_and_takes_any(cli, with_bundled):
    Image.fromarray(SENSOR * np.uint16(5)).save("tum.png")
    command = "repair", "photo.jpg", "--depth", "tum.png", "--out", "out", "--format", "png16,mask"
    said = cli(*command, status=1)
    assert "Assuming that depth is in millimetres" in said and "but the photo looks like" in said
    assert "Assuming" not in cli(*command, "--unit", 5000)
    assert np.median(read_depth("out/photo.depth.png") / read_depth(TRUTH / "depth.png")) == pytest.approx(1, abs=0.01)
    assert (read_mask("out/photo.mask.png") == read_mask(TRUTH / "mask.png")).mean() > 0.95


@pytest.mark.parametrize(
    ("photo", "depth"),
    [
        ("000.jpg", "000.png"),
        ("0-color.jpg", "0-depth.png"),
        ("rgb/17.100.jpg", "depth/17.112.png"),
        ("17.100.jpg", "17.112.png"),
    ],
)
def test_colour_and_depth_pair_in_one_folder_also_beside_our_results(cli, with_bundled, photo, depth):
    for name, source in ((photo, EXAMPLE), (depth, SENSOR_FILE), ("0-mask.png", TRUTH / "mask.png")):
        Path("frames", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, Path("frames", name))
    for formats in ("png16,npy", "exr"):
        assert "1 of 1" in cli("repair", "frames", "--depth", "frames", "--out", "frames", "--format", formats)
    assert Path("frames", photo).with_suffix(".depth.exr").exists()


def test_depth_of_another_view_is_refused_unless_trusted(bundled):
    prediction = bundled.predict(EXAMPLE)
    another_room = 1 + np.asarray(picture(*prediction.photo.size).convert("F")) / 60
    for depth in (
        another_room,
        another_room * (np.random.default_rng(0).random(another_room.shape) < 0.03),
        SENSOR[::-1, ::-1],
    ):
        with pytest.raises(GlassdepthError, match=r"does not (look like|line up).*--trust-depth"):
            bundled.repair(prediction, depth)
    assert bundled.repair(prediction, another_room, trusted=True).residual > 0.05


def test_what_is_cut_out_of_the_photo_is_not_filled(bundled):
    photo, gone = Image.open(EXAMPLE).convert("RGBA"), np.indices(SENSOR.shape)[1] < 40
    photo.putalpha(Image.fromarray(~gone))
    depth_m = bundled.repair(photo, SENSOR, fill_all=True).depth_m
    assert np.array_equal(depth_m == 0, gone)


def test_no_real_pair_is_refused(bundled, shared):
    for name, part in (("raw-rgbd", "depth_sensor"), ("clearpose", "depth_sensor"), ("kitti", "depth")):
        for photo in (shared / name / "rgb").iterdir():
            assert bundled.repair(photo, shared / name / part / f"{photo.stem}.png", fill_all=True).depth_m.all()


def test_a_folder_is_steadied_in_counting_order(cli, with_bundled):
    for number in (9, 10):
        for part, source in (("rgb", EXAMPLE), ("depth", SENSOR_FILE)):
            Path(part).mkdir(exist_ok=True)
            shutil.copy(source, f"{part}/frame{number}{source.suffix}")
    Path("rgb/metadata.yaml").write_text("camera: front")
    said = cli("repair", "rgb", "--depth", "depth", "--out", "out", "--steady")
    assert said.index("frame9") < said.index("frame10")
    assert set(np.unique(Image.open("out/frame10.replaced.png"))) == {0, 128, 255}
