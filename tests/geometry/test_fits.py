import numpy as np
import pytest

from glassdepth import Camera
from glassdepth.geometry.alignment import robust_fit
from glassdepth.geometry.clouds import point_cloud

CAMERA = Camera.from_field_of_view(60, 320, 240)
COLUMNS = np.indices((240, 320))[1]


def test_the_fit_shrugs_off_a_third_of_wrong_readings():
    values = np.random.default_rng(0).uniform(1, 2, 900)
    assert robust_fit(values, np.where(np.arange(900) % 3, 2 * values + 1, 0.5)) == pytest.approx((2, 1), abs=0.02)


def test_streaks_at_depth_edges_are_removed():
    depth_m = np.interp(COLUMNS, (158, 162), (1, 3)).astype(np.float32)
    points = point_cloud(depth_m, np.zeros((240, 320, 3), np.uint8), CAMERA).points_m
    assert set(points[:, 2]) == {1, 3} and len(points) > 0.98 * depth_m.size
