import numpy as np
import pytest
from conftest import picture

from glassdepth import Camera, GlassdepthError
from glassdepth.geometry.alignment import robust_fit
from glassdepth.geometry.clouds import point_cloud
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


def test_a_prediction_stands_in_for_its_photo(tiny, monkeypatch):
    sensor_m, mask = 1 / WALL_AND_FLOOR * (COLUMNS > 20), rectangle(30, 130, 80, 220)
    expected, prediction = tiny.repair(picture(), sensor_m, mask=mask), tiny.predict(picture())
    monkeypatch.setattr(tiny, "_engine", None)
    assert np.array_equal(tiny.repair(prediction, sensor_m, mask=mask).depth_m, expected.depth_m)


def test_repair_of_a_folder_never_overwrites_the_sensors_files(cli, plain_folder, tiny_model, tmp_path):
    command = "repair", plain_folder / "rgb", "--mask", plain_folder / "mask", "--model", tiny_model, "--depth"
    assert "fit residual" in cli(*command, plain_folder / "depth_sensor", "--out", tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").glob("0.*")} == {"0.depth.png", "0.replaced.png", "0.repair.json"}
    sensor = tmp_path / "out/0.depth.png"
    before = sensor.read_bytes()
    cli("repair", plain_folder / "rgb/0.png", "--depth", sensor, "--out", tmp_path / "out", "--model", tiny_model)
    assert sensor.read_bytes() == before and (tmp_path / "out/0.png.depth.png").exists()


def test_repair_is_scored_beside_both_baselines(cli, plain_folder, tiny_model):
    said = cli("evaluate", plain_folder, "--repair", "--model", tiny_model)
    assert "sensor: " in said and "holes filled" in said and "repair by" in said and "readings kept 1.000" in said


def test_streaks_at_depth_edges_are_removed():
    depth_m = np.interp(COLUMNS, (158, 162), (1, 3)).astype(np.float32)
    points = point_cloud(depth_m, np.zeros((240, 320, 3), np.uint8), CAMERA).points_m
    assert set(points[:, 2]) == {1, 3} and len(points) > 0.98 * depth_m.size
