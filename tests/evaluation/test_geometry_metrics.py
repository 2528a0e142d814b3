import numpy as np
import pytest

from glassdepth.datasets.sample import Sample
from glassdepth.evaluation.contestants import Answer
from glassdepth.evaluation.geometry_metrics import geometry_scores
from glassdepth.evaluation.protocol import Protocol
from glassdepth.files.photos import read_photo
from glassdepth.geometry.camera import Camera
from glassdepth.inference.prediction import Prediction
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Outputs

CAMERA = Camera.from_field_of_view(60, 80, 60)
PHOTO, COLUMNS = np.zeros((60, 80, 3), np.uint8), np.indices((60, 80))[1]


def step(column):
    return np.where(column > COLUMNS, 2, 3).astype(np.float32)


def scores(sample, answer):
    return geometry_scores(sample, Protocol(alignment="none").compare(sample, answer.values, "depth"), answer)[
        "geometry"
    ]


@pytest.mark.parametrize(("found", "f1"), [(step(41), 1), (step(42), 0), (step(40) + step(10), 2 / 3)])
def test_an_edge_may_be_one_pixel_off(found, f1):
    assert scores(Sample(PHOTO, step(40)), Answer(found))["edge_f1"] == pytest.approx(f1)


def test_normals_and_the_field_of_view():
    turned_m = 2 / (1 + np.tan(np.radians(30)) * CAMERA.rays(80, 60)[..., 0])
    answer = Answer(step(0), estimated_camera=Camera.from_field_of_view(53, 80, 60))
    found = scores(Sample(PHOTO, turned_m, camera=CAMERA), answer)
    assert found == pytest.approx({"normals_deg": 30, "fov_deg": 7}, abs=0.2)


def test_the_mirror_and_what_it_shows_are_scored_whatever_the_scale():
    mirror, wall_m = COLUMNS < 40, step(0)
    further = Outputs(mirror_logits=np.where(COLUMNS < 20, 9.0, -9.0), behind_log_ratio=np.log(1.8) + 0 * wall_m)
    guess = Prediction(
        read_photo(PHOTO), 2 / wall_m, np.float32(mirror), Preprocessing(), CAMERA, "given", "estimated", further
    )
    found = scores(
        Sample(PHOTO, wall_m, mirror, sensor_depth_m=wall_m * (1 + mirror)), Answer(wall_m, prediction=guess)
    )
    assert found == pytest.approx({"mirror_iou": 0.5, "behind_abs_rel": 0.1}, abs=1e-5)
