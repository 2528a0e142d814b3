"""Depth, masks and cameras as their tools save them."""

import json

import cv2
import numpy as np
import OpenEXR
import pytest
import torch
from PIL import Image

from glassdepth import Camera, GlassdepthError
from glassdepth.files.cameras import read_camera
from glassdepth.files.maps import load_depth, read_depth, read_mask, write_depth_png, write_disparity_png
from glassdepth.files.pairing import Partners

DEPTH_M = np.linspace(1, 3, 48, dtype=np.float32).reshape(6, 8)
OTHER = np.full_like(DEPTH_M, 0.5)
CAMERA = Camera(300, 301, 159.5, 119.5)
ROWS = [300, 0, 159.5, 0, 301, 119.5, 0, 0, 1]
COLUMNS = [300, 0, 0, 0, 301, 0, 159.5, 119.5, 1]


@pytest.mark.parametrize(("counts", "unit"), [(5000, "5000"), (4000, 0.00025), (10000, 1e4), (256, 256), (100, "cm")])
def test_any_scale_can_be_stated(counts, unit):
    stored = np.rint(DEPTH_M * counts).astype(np.uint16)
    stored[0, 0] = 65535
    np.testing.assert_allclose(read_depth(stored, unit), np.where(stored == 65535, 0, DEPTH_M), atol=1 / counts)
    assert (load_depth(stored, unit).assumed_unit, load_depth(stored).assumed_unit) == (None, "mm")


@pytest.mark.parametrize("unit", ["inch", 0, -5, "nan", [1]])
def test_a_wrong_unit_is_refused(unit):
    with pytest.raises(GlassdepthError, match="a unit is"):
        read_depth(DEPTH_M, unit)


def test_our_own_pngs_say_what_they_hold(tmp_path):
    write_depth_png(tmp_path / "a.png", DEPTH_M)
    np.testing.assert_allclose(read_depth(tmp_path / "a.png", "mm"), DEPTH_M, atol=1e-3)
    write_disparity_png(tmp_path / "b.png", DEPTH_M)
    with pytest.raises(GlassdepthError, match="relative disparity"):
        read_depth(tmp_path / "b.png")


def test_marks_for_nothing_are_unknown(tmp_path):
    nothing = np.eye(6, 8, dtype=bool)
    sources = [np.where(nothing, np.float32(mark), DEPTH_M) for mark in (1e10, 65504, 65535 * 1e-4, np.finfo("f").max)]
    Image.fromarray(np.where(nothing, np.float32(9999), DEPTH_M)).save(tmp_path / "a.tif", tiffinfo={42113: "9999"})
    Image.fromarray(np.where(nothing, 7, DEPTH_M * 1000).astype(np.uint16)).save(tmp_path / "a.png", transparency=7)
    for source in (*sources, np.ma.masked_array(DEPTH_M, nothing), *tmp_path.iterdir()):
        np.testing.assert_allclose(read_depth(source), DEPTH_M * ~nothing, atol=1e-3)


def normals(layer):
    return {f"{layer}.{axis}": OTHER for axis in "XYZ"}


@pytest.mark.parametrize(
    "parts",
    [
        {"": {"Z": DEPTH_M, **normals("N")}},
        {
            "": {
                "View.Depth.Z": DEPTH_M,
                "View.Denoising Depth.Z": OTHER,
                "View.Mist.Z": OTHER,
                **normals("View.Denoising Normal"),
            }
        },
        {"": {"R": OTHER, "G": OTHER, "B": OTHER, "depth.Y": DEPTH_M}},
        {"": {"R": DEPTH_M, "G": DEPTH_M, "B": DEPTH_M, "A": OTHER}},
        {"beauty": {"R": OTHER, "G": OTHER, "B": OTHER}, "normal": normals("N"), "depth": {"V": DEPTH_M}},
    ],
)
def test_exr_depth_is_found_in_any_channel_or_part(tmp_path, parts):
    OpenEXR.File([OpenEXR.Part({}, dict(channels), name) for name, channels in parts.items()]).write(
        str(tmp_path / "a.exr")
    )
    assert np.array_equal(read_depth(tmp_path / "a.exr"), DEPTH_M)


def test_an_exr_without_one_clear_depth_is_refused(tmp_path):
    for channels in ({"left.Z": DEPTH_M, "right.Z": OTHER}, normals("N"), normals("N") | {"N.Z": DEPTH_M}):
        OpenEXR.File({}, channels).write(str(tmp_path / "a.exr"))
        with pytest.raises(GlassdepthError, match="channel"):
            read_depth(tmp_path / "a.exr")


def test_an_exr_region_lies_where_its_file_says(tmp_path):
    corners = {"dataWindow": ((2, 1), (9, 6)), "displayWindow": ((0, 0), (7, 7))}
    header = {name: tuple(np.array(window, np.int32)) for name, window in corners.items()}
    OpenEXR.File(header, {"Z": DEPTH_M}).write(str(tmp_path / "a.exr"))
    assert np.array_equal(read_depth(tmp_path / "a.exr"), np.pad(DEPTH_M[:, :6], ((1, 1), (2, 0))))


def test_masks_of_any_make_mark_the_same_pixels():
    marked = DEPTH_M > 2
    numbered = (marked * np.arange(1, 9)).astype(np.uint8)
    palette = Image.fromarray(numbered).convert("P")
    palette.putpalette([0, 0, 0, *[60, 0, 0] * 8])
    painted = Image.fromarray(np.dstack([np.zeros((6, 8, 3), np.uint8), marked * np.uint8(255)]))
    for source in (
        marked,
        marked * 0.9,
        marked * np.uint16(65535),
        numbered,
        palette,
        painted,
        torch.tensor(marked)[None],
    ):
        assert np.array_equal(read_mask(source), marked)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ros.yaml", f"image_width: 320\nimage_height: 240\ncamera_matrix:\n  rows: 3\n  data: {ROWS}\n"),
        ("echo.txt", f"height: 240\nwidth: 320\nD: [0.0, 0.0, 0.0, 0.0, 0.0]\nK: {ROWS}\n---\nheight: 240\n---\n"),
        ("ros2.yaml", "d: []\nk:\n" + "".join(f"- {value}\n" for value in ROWS)),
        ("opencv.yml", f"%YAML:1.0\n---\ncamera_matrix: !!opencv-matrix\n   dt: d\n   data: {ROWS}\n"),
        ("open3d.json", json.dumps({"width": 320, "height": 240, "intrinsic_matrix": COLUMNS})),
        ("pose.json", json.dumps({"extrinsic": [], "intrinsic": {"intrinsic_matrix": COLUMNS}})),
        (
            "realsense.json",
            '{"fx": 300, "fy": 301, "ppx": 159.5, "ppy": 119.5, "model": "none", "coeffs": [0, 0, 0, 0, 0]}',
        ),
    ],
)
def test_camera_files(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_camera(str(tmp_path / name)).for_photo((320, 240)) == CAMERA


def test_a_cameras_stated_size_and_lens_are_obeyed():
    stated = read_camera({"K": ROWS, "width": 320, "height": 240, "D": [-0.2, 0.05, 0, 0, 0]})
    camera = stated.for_photo((640, 480))
    assert (camera.fx, camera.cx) == (600, 319.5)
    matrix, none = np.array([[600, 0, 319.5], [0, 602, 239.5], [0, 0, 1]]), np.zeros(3)
    seen_at, _ = cv2.projectPoints(
        camera.rays(640, 480)[20, 30][None], none, none, matrix, np.array([-0.2, 0.05, 0, 0])
    )
    assert seen_at.ravel() == pytest.approx((30, 20), abs=0.1)
    with pytest.raises(GlassdepthError, match="aspect ratios"):
        stated.for_photo((640, 360))
    with pytest.raises(GlassdepthError, match="fisheye"):
        read_camera({"K": ROWS, "distortion_model": "equidistant"})


@pytest.mark.parametrize(
    ("photo", "files", "expected"),
    [
        ("000-color", ["001-depth", "000-depth"], 1),
        ("frame-07.color", ["frame-07.depth", "frame-08.depth"], 0),
        ("rgb/rgb_3", ["depth/depth_3", "depth/depth_33"], 0),
        ("1700000000.100000", ["1700000000.078000", "1700000000.112000"], 1),
        ("a/Color_1700000000100000000", ["a/Depth_1700000000090000000", "b/Depth_1700000000100000000"], 0),
        ("1700000000.100000", ["1700000000.200000"], None),
        ("000010", ["000011"], None),
    ],
)
def test_depth_is_paired_by_name_or_by_time(tmp_path, photo, files, expected):
    partners = Partners(tmp_path, paths := [tmp_path / f"{name}.png" for name in files])
    if expected is None:
        with pytest.raises(GlassdepthError, match="has no file"):
            partners.of(photo)
    else:
        assert partners.of(photo) == paths[expected]
