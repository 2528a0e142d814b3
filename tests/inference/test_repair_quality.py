"""The bundled repair network on drawn scenes, whose predictions are given."""

import cv2
import numpy as np
import pytest

from glassdepth import Camera, GlassdepthError, Prediction, RepairStream
from glassdepth.files.photos import read_photo
from glassdepth.geometry.filling import nearest_known
from glassdepth.network.preprocessing import Preprocessing

CAMERA = Camera.from_field_of_view(60, 320, 240)
ROWS, COLUMNS = np.mgrid[:240, :320]
WALL_AND_FLOOR = np.maximum(0.4 + COLUMNS / 2000, (ROWS - 100) / 180).astype(np.float32)
NOTHING = np.zeros((240, 320), bool)


def rectangle(top, bottom, left, right):
    return (top <= ROWS) & (bottom > ROWS) & (left <= COLUMNS) & (right > COLUMNS)


MIRROR = rectangle(30, 130, 80, 220)


def seen(disparity, mask=NOTHING, scale_source=None):
    shade = (60 + 140 * (disparity - disparity.min()) / np.ptp(disparity) + 30 * mask).astype(np.uint8)
    photo, maps = read_photo(np.dstack([shade] * 3)), (disparity.astype(np.float32), mask.astype(np.float32))
    return Prediction(photo, *maps, Preprocessing(), CAMERA, scale_source=scale_source)


def is_right(depth_m, truth):
    return np.abs(depth_m * truth - 1) < 0.05


def cluttered(seed=0):
    """Boxes before a wall and a floor, and a prediction that blurs them and gets their distances wrong."""
    rng, truth, predicted = np.random.default_rng(seed), WALL_AND_FLOOR.copy(), WALL_AND_FLOOR.copy()
    for top, left in rng.integers(0, (200, 280), (12, 2)):
        box, rise = rectangle(top, top + 40, left, left + 30), rng.uniform(0.1, 0.4)
        truth[box], predicted[box] = truth[box].max() + rise, truth[box].max() + rise * rng.uniform(0.6, 1.4)
    return truth, cv2.GaussianBlur(predicted, (0, 0), 1.5)


def test_a_mirror_comes_to_lie_on_its_wall_and_what_stands_before_it_stays(bundled):
    vase = rectangle(100, 200, 135, 155)
    truth, glass = np.where(vase, np.float32(0.7), WALL_AND_FLOOR), MIRROR & ~vase
    sensor_m = np.where(glass, np.where(COLUMNS > 180, 0, 6), 1 / truth).astype(np.float32)
    repair = bundled.repair(seen(3 * truth + 1, glass), sensor_m)
    assert is_right(repair.depth_m, truth)[glass].mean() > 0.97 and repair.residual < 0.01
    assert repair.replaced[~glass].mean() < 0.005 and repair.overruled[sensor_m == 6].mean() > 0.98
    assert np.array_equal(repair.filled, (sensor_m == 0) & (repair.depth_m > 0))
    assert np.array_equal(repair.depth_m[~repair.replaced], sensor_m[~repair.replaced])
    assert repair.confidence[~glass].mean() > repair.confidence[glass].mean() > 0.5


def test_a_vessel_rises_from_the_table_that_was_read_through_it(bundled):
    table, glass = 1 + ROWS.astype(np.float32) / 240, rectangle(90, 150, 145, 175)
    truth = np.where(glass, 1.62 + 0.04 * np.cos((COLUMNS - 160) / 10), table).astype(np.float32)
    repair = bundled.repair(seen(2 * truth - 1, glass), 1 / table)
    assert is_right(repair.depth_m, truth)[glass].mean() > 0.9


def test_a_wrong_mask_does_not_spoil_right_readings(bundled):
    repair = bundled.repair(seen(WALL_AND_FLOOR + 1, MIRROR), 1 / WALL_AND_FLOOR)
    np.testing.assert_allclose(repair.depth_m, 1 / WALL_AND_FLOOR, rtol=0.01)


@pytest.mark.parametrize("factor", [0.2, 8])
def test_the_result_is_the_same_at_any_scale_of_either_input(bundled, factor):
    sensor_m = np.where(MIRROR, np.float32(5), 1 / WALL_AND_FLOOR)
    usual = bundled.repair(seen(WALL_AND_FLOOR, MIRROR), sensor_m)
    scaled = bundled.repair(seen(WALL_AND_FLOOR * 50 * factor - 3, MIRROR), sensor_m * factor)
    assert np.isclose(scaled.depth_m / factor, usual.depth_m, rtol=0.002).mean() > 0.999


def test_pinholes_are_filled_as_well_as_by_the_nearest_reading(bundled):
    (truth, predicted), holes = cluttered(), np.random.default_rng(1).random((240, 320)) > 0.95
    repair = bundled.repair(seen(predicted), ~holes / truth)
    nearest_m = nearest_known(1 / truth, ~holes)[0]
    assert is_right(repair.depth_m, truth)[holes].mean() >= is_right(nearest_m, truth)[holes].mean()
    assert np.array_equal(repair.replaced, holes)


def test_the_gaps_between_sparse_readings_are_filled_as_well_as_by_the_nearest(bundled):
    (truth, predicted), holes = cluttered(), np.random.default_rng(1).random((240, 320)) > 0.02
    fills = bundled.repair(seen(predicted), ~holes / truth).depth_m, nearest_known(1 / truth, ~holes)[0]
    ours, nearest = (is_right(depth_m, truth)[holes].mean() for depth_m in fills)
    assert ours >= nearest - 0.005


def test_a_hole_across_an_edge_hangs_no_sheet_in_the_air(bundled):
    truth = np.where(rectangle(40, 200, 100, 200), np.float32(1.2), WALL_AND_FLOOR)
    hole = rectangle(60, 120, 85, 115)
    disparity = 1 / bundled.repair(seen(cv2.blur(truth, (5, 5))), ~hole / truth, fill_all=True).depth_m[hole]
    assert ((disparity > 0.55) & (disparity < 1.05)).mean() < 0.02


def test_what_lies_beyond_the_cameras_range_stays_unknown_unless_all_is_to_be_filled(bundled):
    truth, predicted = cluttered()
    truth[opening := rectangle(20, 140, 90, 230)], predicted[opening] = 0.1, 0.2
    wary, bold = (bundled.repair(seen(predicted), ~opening / truth, fill_all=asked) for asked in (False, True))
    assert (wary.depth_m[opening] == 0).mean() > 0.9 and not wary.confidence[wary.depth_m == 0].any()
    assert bold.depth_m.min() > 0 and np.median(bold.depth_m[opening]) > 1 / truth[~opening].min()


@pytest.mark.parametrize("first", range(4))
def test_sparse_readings_count_on_whichever_rows_they_lie(bundled, first):
    sensor_m = np.zeros((960, 1280), np.float32)
    sensor_m[first::8, first::4] = np.where(MIRROR, 6, 1 / WALL_AND_FLOOR)[::2]
    repair = bundled.repair(seen(WALL_AND_FLOOR, MIRROR), sensor_m)
    assert is_right(repair.depth_m[::4, ::4], WALL_AND_FLOOR).mean() > 0.99


@pytest.mark.parametrize(("zoom", "shift"), [(0.75, 0), (1.25, 0), (1, 16)])
def test_depth_that_is_not_registered_is_refused_with_the_cause(bundled, zoom, shift):
    truth, predicted = cluttered()
    move = cv2.getRotationMatrix2D((160, 120), 0, zoom) + np.array([[0, 0, shift], [0, 0, 0]])
    sensor_m = cv2.warpAffine(1 / truth, move, (320, 240), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    with pytest.raises(GlassdepthError, match="does not line up"):
        bundled.repair(seen(predicted), sensor_m)
    assert bundled.repair(seen(predicted), sensor_m, trusted=True).depth_m.any()


@pytest.mark.parametrize("factor", [5, 0.256])
def test_a_unit_that_the_models_metres_rule_out_is_refused_unless_it_is_stated(bundled, factor):
    truth, predicted = cluttered()
    prediction, counts = seen(predicted, scale_source="estimated"), (1000 * factor / truth).astype(np.uint16)
    with pytest.raises(GlassdepthError, match=r"the photo looks like 1\.\d m; state the unit"):
        bundled.repair(prediction, counts)
    assert np.median(bundled.repair(prediction, counts, unit="mm").depth_m * truth) == pytest.approx(factor, rel=0.01)


def test_a_stream_steadies_what_it_fills_and_leaves_readings_alone(bundled):
    (truth, _), hole, stream = cluttered(), rectangle(30, 130, 80, 220), RepairStream(bundled, fill_all=True)
    photo, bump = seen(truth).photo, cv2.GaussianBlur(rectangle(50, 110, 100, 200).astype(np.float32), (0, 0), 10)
    alone, steadied = [], []
    for index in range(8):
        wavering = seen(truth * (1 + 0.02 * (-1) ** index * bump))
        wavering = Prediction(photo, wavering.coarse_disparity, wavering.coarse_mask, Preprocessing(), CAMERA)
        alone.append(bundled.repair(wavering, ~hole / truth, fill_all=True).depth_m)
        steadied.append(stream(wavering, ~hole / truth).depth_m)
    flicker = [np.abs(np.diff(frames[3:], axis=0))[:, hole].mean() for frames in (alone, steadied)]
    assert flicker[1] < 0.5 * flicker[0] and np.array_equal(steadied[-1][~hole], alone[-1][~hole])


def test_a_stream_leaves_no_trail_behind_a_moving_vessel(bundled):
    table, stream = 1 + ROWS.astype(np.float32) / 240, RepairStream(bundled)
    for left in range(60, 200, 20):
        glass = rectangle(60, 150, left, left + 30)
        prediction = seen(np.where(glass, 1.63, table), glass)
        steadied, alone = stream(prediction, ~glass / table), bundled.repair(prediction, ~glass / table)
    assert np.isclose(steadied.depth_m, alone.depth_m, rtol=0.03).mean() > 0.998
