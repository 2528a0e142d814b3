"""Depth edges at the photo's size, and high detail."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from conftest import EXAMPLE, picture

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.geometry.sharpening import sharpened
from glassdepth.inference.detail import with_details
from glassdepth.method.scene import locally_aligned, two_sides_loss
from glassdepth.network.heads.edges import sides
from glassdepth.network.spec import Outputs


def disc(side):
    rows, columns = (np.indices((side, side)) + 0.5) / side - 0.5
    return np.hypot(rows, columns) < 0.3


def shrunk(values, side):
    return cv2.resize(values.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def red_is_near(side):
    return np.float32([1, 1, 8, 0, 0, -4])[:, None, None] * np.ones((side, side), np.float32)


@pytest.mark.parametrize("side", [120, 1500])
def test_a_step_lands_on_the_photos_outline_with_no_stairs_and_nothing_between_its_sides(side):
    photo = np.dstack([255 * shrunk(disc(3000), side)] * 3).astype(np.uint8)
    result = sharpened(1 + shrunk(disc(3000), 40), red_is_near(40), photo, (side, side), cv2.resize)
    assert set(np.unique(result.round(4))) == {1, 2}
    wrong = ((result > 1.5) != disc(side)).astype(np.uint8)
    assert not cv2.erode(wrong, np.ones((2 + side // 700,) * 2)).any()


def test_texture_does_not_show_on_a_flat_surface():
    result = sharpened(
        np.ones((12, 16), np.float32), red_is_near(16)[:, :12], np.asarray(picture()), (64, 48), cv2.resize
    )
    assert np.ptp(result) < 1e-6


def test_photos_are_sharpened_as_the_network_was_taught():
    rng = np.random.default_rng(0)
    disparity, edges, photo = (
        rng.random((24, 32), np.float32),
        rng.random((6, 24, 32), np.float32),
        np.asarray(picture()),
    )
    edges[2:] -= 0.5
    pixels = torch.tensor(photo).permute(2, 0, 1)[None] / 255
    near, far, logits = sides(torch.tensor(disparity)[None], torch.tensor(edges)[None], pixels)
    expected = torch.where(logits > 0, near, far)[0].numpy()
    assert np.isclose(sharpened(disparity, edges, photo, (64, 48), cv2.resize), expected, atol=1e-5).mean() > 0.999


def test_the_loss_ignores_scale_and_prefers_a_step_that_is_a_little_off_to_a_blur():
    truth = torch.tensor(1 + disc(64), dtype=torch.float32)[None]
    known, ones, sure = truth > 0, torch.ones_like(truth), 20 * (truth - 1.5)
    target = locally_aligned(2 * truth, 3 * truth[:, ::2, ::2], known)
    torch.testing.assert_close(target, (3 * truth).log())
    blurred = torch.nn.functional.avg_pool2d(3 * truth, 5, 1, 2, count_include_pad=False)
    right, off, blur = (
        two_sides_loss(*guess, target, known).item()
        for guess in ((6 * ones, 3 * ones, sure), (6 * ones, 3 * ones, sure.roll(1, 2)), (blurred, blurred, sure))
    )
    assert right < 1e-3 < off < blur


def test_high_detail_adds_a_thin_thing_and_keeps_the_usual_layout_and_glass():
    rows, columns = np.indices((96, 128))
    room, wire, mirror = 0.3 + rows / 200, columns == 30, (columns > 70) & (rows < 60)
    large = (0.7 * np.where(wire, 1.2, np.where(mirror, room / 2, room)) + 0.02).astype(np.float32)
    usual = Outputs(
        depth_m=1 / cv2.resize(room.astype(np.float32), (64, 48)), tom_logits=np.float32(20 * mirror[::2, ::2] - 10)
    )
    disparity = 1 / with_details(usual, replace(usual, depth_m=1 / large)).depth_m
    assert (disparity[:, 30] > 1.3 * room[:, 30]).all()
    assert np.median(np.abs(disparity / room - 1)[mirror]) < 0.02 > np.median(np.abs(disparity / room - 1)[~mirror])


def test_high_detail_of_the_bundled_model_has_the_same_metres(bundled, tiny_dpt):
    usual, fine = (bundled.predict(EXAMPLE, detail=detail) for detail in ("normal", "high"))
    assert fine.coarse_disparity.size == 4 * usual.coarse_disparity.size and fine.camera == usual.camera
    assert np.median(np.abs(fine.depth_m / usual.depth_m - 1)) < 0.02
    with pytest.raises(GlassdepthError, match="normal, high"):
        bundled.predict(EXAMPLE, detail="fine")
    with pytest.raises(GlassdepthError, match="high detail is for"):
        glassdepth.load(tiny_dpt, detail="high").predict(picture())


def test_bars_leave_edges_as_sharp(bundled):
    pixels = bundled.read(EXAMPLE).pixels
    plain, barred = (bundled.predict(photo).depth_m for photo in (pixels, np.pad(pixels, ((40, 40), (0, 0), (0, 0)))))
    np.testing.assert_allclose(barred[40:-40], plain, rtol=1e-4)
