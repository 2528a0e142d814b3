import cv2
import numpy as np
import pytest

from glassdepth import Camera
from glassdepth.geometry.alignment import robust_fit
from glassdepth.geometry.clouds import point_cloud
from glassdepth.geometry.filling import nearest_known
from glassdepth.geometry.repair import repair_depth

CAMERA = Camera.from_field_of_view(60, 320, 240)
ROWS, COLUMNS = np.mgrid[:240, :320]
WALL_AND_FLOOR = np.maximum(0.4 + COLUMNS / 2000, (ROWS - 100) / 180).astype(np.float32)


def rectangle(top, bottom, left, right):
    return (top <= ROWS) & (bottom > ROWS) & (left <= COLUMNS) & (right > COLUMNS)


def test_the_fit_shrugs_off_a_third_of_wrong_readings():
    values = np.random.default_rng(0).uniform(1, 2, 900)
    assert robust_fit(values, np.where(np.arange(900) % 3, 2 * values + 1, 0.5)) == pytest.approx((2, 1), abs=0.02)


def test_a_mirror_becomes_its_walls_plane_and_what_stands_before_it_stays():
    mirror, vase = rectangle(30, 130, 80, 220), rectangle(100, 200, 140, 150)
    truth = np.where(vase, np.float32(0.7), WALL_AND_FLOOR)
    sensor_m = np.where(mirror & ~vase, np.where(COLUMNS > 180, 0, 6), 1 / truth).astype(np.float32)
    sagging = 3 * (truth - 0.02 * mirror * np.sin(COLUMNS / 9) ** 2) + 1
    repair = repair_depth(sensor_m, sagging.astype(np.float32), mirror.astype(np.float32), CAMERA)
    np.testing.assert_allclose(repair.depth_m, 1 / truth, rtol=0.005)
    assert np.array_equal(repair.replaced, mirror & ~vase) and repair.residual < 0.01
    assert np.array_equal(repair.depth_m[~repair.replaced], sensor_m[~repair.replaced])


def test_a_vessel_keeps_its_shape():
    table, glass = 1 + ROWS.astype(np.float32) / 240, rectangle(90, 150, 145, 175)
    truth = np.where(glass, 1.7 + 0.1 * np.cos((COLUMNS - 160) / 10), table).astype(np.float32)
    repair = repair_depth(1 / table, 2 * truth - 1, glass.astype(np.float32), CAMERA)
    np.testing.assert_allclose(repair.depth_m, 1 / truth, rtol=0.03)


def test_a_wrong_mask_does_not_spoil_right_readings():
    repair = repair_depth(
        1 / WALL_AND_FLOOR, WALL_AND_FLOOR + 1, rectangle(30, 130, 80, 220).astype(np.float32), CAMERA
    )
    assert not repair.replaced.any()


def test_streaks_at_depth_edges_are_removed():
    depth_m = np.interp(COLUMNS, (158, 162), (1, 3)).astype(np.float32)
    points = point_cloud(depth_m, np.zeros((240, 320, 3), np.uint8), CAMERA).points_m
    assert set(points[:, 2]) == {1, 3} and len(points) > 0.98 * depth_m.size


def cluttered():
    """Boxes before a wall and a floor, and a prediction that blurs them and gets their distances wrong."""
    rng, truth, predicted = np.random.default_rng(0), WALL_AND_FLOOR.copy(), WALL_AND_FLOOR.copy()
    for top, left in rng.integers(0, (200, 280), (12, 2)):
        box, rise = rectangle(top, top + 40, left, left + 30), rng.uniform(0.1, 0.4)
        truth[box], predicted[box] = truth[box].max() + rise, truth[box].max() + rise * rng.uniform(0.3, 1.7)
    return 1 / truth, cv2.GaussianBlur(predicted, (0, 0), 3)


@pytest.mark.parametrize("kept", [0.95, 0.02])
def test_plain_holes_are_filled_as_well_as_by_the_nearest_reading(kept):
    (truth_m, predicted), holes = cluttered(), np.random.default_rng(1).random((240, 320)) > kept
    repair = repair_depth(truth_m * ~holes, predicted, np.zeros_like(predicted), CAMERA)
    ours, nearest = (
        (np.abs(depth_m / truth_m - 1) < 0.05)[holes].mean()
        for depth_m in (repair.depth_m, nearest_known(truth_m, ~holes)[0])
    )
    assert ours >= nearest and np.array_equal(repair.replaced, holes)
    assert 0.95 * truth_m.min() < repair.depth_m.min() < repair.depth_m.max() < 1.05 * truth_m.max()


@pytest.mark.parametrize("first", range(4))
def test_sparse_readings_count_on_whichever_rows_they_lie(first):
    mirror, sensor_m = rectangle(30, 130, 80, 220), np.zeros((960, 1280), np.float32)
    sensor_m[first::8, first::4] = np.where(mirror, 6, 1 / WALL_AND_FLOOR)[::2]
    repair = repair_depth(sensor_m, WALL_AND_FLOOR, mirror.astype(np.float32), CAMERA.scaled(4))
    assert (np.abs(repair.depth_m[::4, ::4] * WALL_AND_FLOOR - 1) < 0.05).mean() > 0.99


def test_the_gaps_between_sparse_readings_are_no_sign_of_glass():
    opening = rectangle(30, 130, 80, 220)
    sensor_m = np.where(opening, 1.1, 1) / WALL_AND_FLOOR * (np.random.default_rng(0).random((240, 320)) < 0.03)
    repair = repair_depth(sensor_m.astype(np.float32), WALL_AND_FLOOR, opening.astype(np.float32), CAMERA)
    assert not repair.replaced[sensor_m > 0].any()
