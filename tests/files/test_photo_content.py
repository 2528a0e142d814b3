"""What a photo holds besides its colours, and photos that would decode to nothing."""

import numpy as np
import OpenEXR
import pytest
import torch
from conftest import EXAMPLE, SENSOR_FILE, picture
from PIL import Image

from glassdepth import GlassdepthError
from glassdepth.files.photos import read_photo

PIXELS = np.asarray(picture())


def test_tensors_are_read_in_either_layout():
    tensor = torch.tensor(PIXELS)
    for source in (
        tensor,
        tensor[None],
        tensor.permute(2, 0, 1),
        (tensor / 255).permute(2, 0, 1)[None].requires_grad_(),
    ):
        assert np.array_equal(read_photo(source).pixels, PIXELS)


@pytest.mark.parametrize("level", [0, 1])
def test_a_fourth_channel_that_hides_everything_is_ignored(level):
    photo = read_photo(np.dstack([PIXELS, np.full((48, 64), level, np.uint8)]))
    assert np.array_equal(photo.pixels, PIXELS) and photo.opaque is None


def test_a_hot_pixel_does_not_darken_a_12_bit_photo():
    levels = np.asarray(Image.open(EXAMPLE).convert("L")).astype(np.uint16) * 16
    hot = levels.copy()
    hot[0, 0] = 65535
    assert np.array_equal(read_photo(hot).pixels[1:, :, 0], levels[1:] // 16)


def test_a_faint_small_thing_on_black_is_exposed_for(tmp_path):
    radiance = np.zeros((60, 80, 3), np.float32)
    OpenEXR.File({}, {"RGB": radiance}).write(str(tmp_path / "empty.exr"))
    with pytest.raises(GlassdepthError, match="no light"):
        read_photo(tmp_path / "empty.exr")
    radiance[20:30, 20:30] = 1e-6
    OpenEXR.File({}, {"RGB": radiance}).write(str(tmp_path / "faint.exr"))
    assert read_photo(tmp_path / "faint.exr").pixels[25, 25].tolist() == [204] * 3


def test_a_depth_map_is_no_photo():
    with pytest.raises(GlassdepthError, match="is a depth map"):
        read_photo(SENSOR_FILE)


@pytest.mark.parametrize("colour", [0, 16, 255])
@pytest.mark.parametrize("bars", [((46, 46), (0, 0)), ((0, 0), (80, 80)), ((30, 31), (50, 50))])
def test_bars_are_found_through_compression(tmp_path, colour, bars):
    inner = np.asarray(Image.open(EXAMPLE)) // 2 + 60
    Image.fromarray(np.pad(inner, (*bars, (0, 0)), constant_values=colour)).save(tmp_path / "a.jpg", quality=85)
    for found, (before, _), side in zip(read_photo(tmp_path / "a.jpg").box, bars, inner.shape, strict=False):
        assert (found.start, found.stop) == pytest.approx((before, before + side), abs=2)


def test_a_dark_sky_and_a_plain_backdrop_are_no_bars():
    rows, columns = np.mgrid[:240, :320]
    skyline, ball = rows > 80 + 20 * np.sin(columns / 9), np.hypot(rows - 120, columns - 160) < 80
    for shown, backdrop in ((skyline, 0), (ball, 0), (ball, 255)):
        assert read_photo(np.where(shown[..., None], picture(320, 240), backdrop).astype(np.uint8)).box is None
