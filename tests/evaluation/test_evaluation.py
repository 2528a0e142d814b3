import csv
import io
import json
import shutil
import zipfile

import h5py
import numpy as np
import pytest
from conftest import picture, toy_sample
from PIL import Image

from glassdepth.datasets.booster import list_booster
from glassdepth.datasets.mirror3d import TEST_FRAMES, list_mirror3d
from glassdepth.datasets.sample import Sample
from glassdepth.evaluation.metrics import bootstrap_interval, depth_metrics, score
from glassdepth.evaluation.protocol import Protocol
from glassdepth.files.maps import resize_map


@pytest.fixture
def perfect(plain_folder, tmp_path):
    (folder := tmp_path / "perfect").mkdir()
    for seed in range(4):
        np.save(folder / f"{seed}.npy", 3 / toy_sample(seed).depth_m + 1)
    return folder


@pytest.fixture
def scores(cli, tmp_path):
    def run(*arguments):
        cli("evaluate", *arguments, "--json", tmp_path / "scores.json")
        return json.loads((tmp_path / "scores.json").read_text())

    return run


def test_metrics_by_hand():
    metrics = depth_metrics(np.array([1.0, 2.4, 2.0]), np.array([1.0, 2.0, 4.0]))
    expected = {"delta_1.05": 1 / 3, "delta_1.25": 2 / 3, "abs_rel": 0.7 / 3, "mae_m": 0.8, "rmse_m": (4.16 / 3) ** 0.5}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert bootstrap_interval([0, 1] * 50) == pytest.approx([0.4, 0.6], abs=0.015)


def test_aligned_depth_is_clamped():
    sample = Sample(np.zeros((1, 3, 3), np.uint8), np.array([[1, 2, 0]], np.float32))
    assert Protocol().compare(sample, np.array([[2, 1, -9]], np.float32), "disparity").depth_m.tolist() == [[1, 2, 10]]


def test_relief_is_nothing_for_a_model_that_sees_through_glass():
    sample = toy_sample(0)
    for rise, expected in ((0, 0), (0.3, 1)):
        depth_m = 1 / (1 / sample.depth_m - (0.3 - rise) * sample.tom_mask)
        assert score(Protocol(alignment="none").compare(sample, depth_m, "depth"))["tom"]["relief"] == pytest.approx(
            expected, abs=0.01
        )


def test_the_truth_under_any_scale_and_shift_is_perfect(scores, plain_folder, perfect):
    report = scores(plain_folder, "--predictions", perfect)
    assert len(report["images"]) == 4 and report["protocol"]["alignment"] == "disparity"
    for region in ("all", "tom", "other"):
        assert report["metrics"][region]["delta_1.05"] == 1 and report["metrics"][region]["abs_rel"] < 1e-3
    as_depth = "--predictions", plain_folder / "depth", "--predictions-are", "depth"
    for alignment in ("disparity", "depth", "none"):
        assert scores(plain_folder, *as_depth, "--align", alignment)["metrics"]["all"]["abs_rel"] < 1e-5


def test_a_missing_or_broken_prediction_is_an_error(cli, plain_folder, perfect):
    np.save(perfect / "1.npy", np.full((4, 4), np.nan))
    assert "1.npy: has values that are not finite" in cli("evaluate", plain_folder, "--predictions", perfect, status=1)
    (perfect / "2.npy").unlink()
    assert "no prediction for 2" in cli("evaluate", plain_folder, "--predictions", perfect, status=1)


def test_what_predict_writes_scores_as_the_model_does(cli, scores, plain_folder, tiny_model, tmp_path):
    cli("predict", plain_folder / "rgb", "--out", tmp_path / "out", "--model", tiny_model)
    stored, live = scores(plain_folder, "--predictions", tmp_path / "out", "--model", tiny_model)["models"]
    assert stored["metrics"]["all"] == pytest.approx(live["metrics"]["all"])


def test_names_stay_text_in_every_report(cli, plain_folder, perfect, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(perfect, name := "=1+1|<b>")
    cli(
        "evaluate",
        plain_folder,
        "--predictions",
        name,
        "--predictions",
        perfect,
        "--csv",
        "t.csv",
        "--markdown",
        "t.md",
        "--html",
        "t.html",
    )
    rows = list(csv.reader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig"))))
    assert len(rows) == 7 and rows[1][0] == "'" + name
    assert r"=1+1\|\<b\>" in (tmp_path / "t.md").read_text()
    page = (tmp_path / "t.html").read_text()
    assert "<b>" not in page and page.count("data:image/jpeg") == 4 * 3


def test_further_models_get_paired_differences_from_the_first(cli, scores, plain_folder, perfect, tiny_model):
    first, second = scores(plain_folder, "--predictions", perfect, "--model", tiny_model)["models"]
    changes = [
        two["all"]["abs_rel"] - one["all"]["abs_rel"]
        for one, two in zip(first["images"], second["images"], strict=True)
    ]
    expected = {"mean": pytest.approx(np.mean(changes)), "interval": pytest.approx(bootstrap_interval(changes))}
    assert "differences" not in first and second["differences"]["all"]["abs_rel"] == expected
    assert f"{np.mean(changes):+.3f} (" in cli(
        "evaluate", plain_folder, "--predictions", perfect, "--model", tiny_model
    )


def test_what_the_table_would_hide_is_said(cli, plain_folder, perfect):
    assert "Warning" not in (said := cli("evaluate", plain_folder, "--predictions", perfect)) and "dropped" not in said
    np.save(perfect / "0.npy", -np.load(perfect / "0.npy"))
    np.save(perfect / "1.npy", np.ones((6, 8)))
    said = cli("evaluate", plain_folder, "--predictions", perfect, "--max-depth", 2)
    beyond = sum((np.rint(toy_sample(seed).depth_m * 1000) > 2000).sum() for seed in range(4))
    assert "wrong way in 1 of 4" in said and "constant in 1 of 4" in said and f"dropped {beyond:,} pixels" in said


def test_depth_of_any_scale_and_shift_is_perfect_when_aligned_in_depth(scores, plain_folder, perfect):
    for seed in range(4):
        np.save(perfect / f"{seed}.npy", toy_sample(seed).depth_m - 2)
    report = scores(plain_folder, "--predictions", perfect, "--predictions-are", "depth", "--align", "depth")
    assert report["metrics"]["all"]["abs_rel"] < 1e-3 and report["reversed_images"] == 0


def test_truth_in_any_scale_and_smaller_than_its_photo(cli, scores, plain_folder, perfect):
    for seed in range(4):
        Image.fromarray(np.rint(toy_sample(seed).depth_m * 5000).astype(np.uint16)).save(
            plain_folder / f"depth/{seed}.png"
        )
        picture(161, 120).save(plain_folder / f"rgb/{seed}.png")
        np.save(perfect / f"{seed}.npy", toy_sample(seed).depth_m)
    metric = plain_folder, "--predictions", perfect, "--predictions-are", "depth", "--align", "none"
    assert "Assuming that depth is in millimetres" in cli("evaluate", *metric)
    assert scores(*metric, "--unit", 5000)["metrics"]["all"]["mae_m"] < 1e-4
    (plain_folder / "camera.json").write_text('{"fx": 99, "fy": 99, "cx": 80, "cy": 60, "depth_scale": 5000}')
    assert scores(*metric)["metrics"]["all"]["mae_m"] < 1e-4


def test_a_report_replaces_only_an_earlier_report(cli, plain_folder, perfect):
    (mine := plain_folder / "notes.md").write_text("mine")
    command = "evaluate", plain_folder, "--predictions", perfect, "--markdown", mine
    assert "--overwrite" in cli(*command, status=1) and mine.read_text() == "mine"
    cli(*command, "--overwrite")
    cli(*command)
    assert "AbsRel" in mine.read_text()


def test_booster_matches_its_authors_script(scores, shared):
    root = shared / "booster-layout"
    metrics = scores(root / "train", "--dataset", "booster", "--predictions", root / "predictions")["metrics"]
    for region, expected in json.loads((root / "expected.json").read_text()).items():
        assert {name: metrics[region][name] for name in expected} == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def booster(tmp_path):
    scene = tmp_path / "booster/balanced/Vase"
    for camera in ("00", "02"):
        (scene / f"camera_{camera}").mkdir(parents=True)
        np.save(scene / f"disp_{camera}.npy", np.tile(np.linspace(3.6, 4.4, 48, dtype=np.float32)[:, None], 64))
        for light in range(2):
            picture(seed=light).save(scene / f"camera_{camera}/im{light}.png")
    Image.fromarray(np.tile(np.arange(64, dtype=np.uint8) // 16, (48, 1))).save(scene / "mask_cat.png")
    calibration = "<proj_matL><data>100 0 32 0</data></proj_matL><baselineLR>80</baselineLR>"
    (scene / "calib_00-02.xml").write_text(f"<opencv_storage>{calibration}</opencv_storage>")
    return tmp_path / "booster"


def test_boosters_right_view_gets_the_left_mask_shifted(booster):
    left, _, right, _ = (entry.load() for entry in list_booster(booster, right_camera=True))
    assert left.depth_m.mean() == pytest.approx(2, abs=0.01)
    assert (left.tom_mask[0].argmax(), right.tom_mask[0].argmax()) == (32, 28)


def test_boosters_illuminations_are_fused_once_a_scene(scores, booster, tiny_model, monkeypatch):
    from glassdepth.files.photos import read_photo

    brackets = []
    monkeypatch.setattr(
        "glassdepth.inference.predictor.fuse", lambda shots, *_, **__: brackets.append(shots) or read_photo(shots[0])
    )
    first, second = scores(booster, "--dataset", "booster", "--model", tiny_model, "--fuse")["images"]
    assert [len(shots) for shots in brackets] == [2] and first["all"] == second["all"]


@pytest.mark.parametrize(("challenge", "shape"), [("ntire2025", (48, 64)), ("tricky2024", (12, 16))])
def test_submissions_hold_depth(cli, booster, tiny, tiny_model, tmp_path, challenge, shape):
    command = "submit", booster, "--out", tmp_path / "entry.zip", "--model", tiny_model, "--challenge"
    assert "unknown shift" in cli(*command, challenge, status=1)
    cli(*command, challenge, "--near", 1, "--far", 2)
    with np.load(tmp_path / "entry.zip") as entry:
        assert entry.zip.namelist() == ["Vase/im0.npy", "Vase/im1.npy"]
        assert (entry["Vase/im0"].shape, entry["Vase/im0"].dtype) == (shape, np.float32)
        depth_m = tiny.predict(booster / "balanced/Vase/camera_00/im0.png").anchored(near_m=1, far_m=2).depth_m
        np.testing.assert_allclose(entry["Vase/im0"], resize_map(depth_m, shape[::-1]), rtol=1e-3)
    assert "metric model" in cli(*command, "ntire2026", status=1)


def write_mirror3d(root, first_id):
    """Frames 44 and 45 of 47 have a mirror at 2 m that the sensor put at 5 m."""
    with h5py.File(root / "nyu_depth_v2_labeled.mat", "w") as mat, zipfile.ZipFile(root / "nyu.zip", "w") as archive:
        words = [
            mat.create_dataset(f"#refs#/{name}", data=np.array([[ord(letter)] for letter in name], np.uint16))
            for name in ("wall", "mirror")
        ]
        mat.create_dataset("names", data=[[word.ref for word in words]], dtype=h5py.ref_dtype)
        images = mat.create_dataset("images", (47, 3, 640, 480), np.uint8, chunks=(1, 3, 640, 480))
        depths, labels = (
            mat.create_dataset(name, (47, 640, 480), kind, chunks=(1, 640, 480))
            for name, kind in (("depths", "f4"), ("labels", "u2"))
        )
        for index, left in ((44, 100), (45, 400)):
            mirror = np.zeros((480, 640), bool)
            mirror[100:200, left : left + 100] = True
            images[index], depths[index], labels[index] = index, np.where(mirror, 5, 2.5).T, 1 + mirror.T
            cropped = mirror[12:468, 16:624].astype(np.uint16)
            for folder, values in (
                ("mirror_instance_mask_precise", cropped),
                ("delta_depth_precise", cropped * (65536 - 3000)),
            ):
                with archive.open(f"nyu/{folder}/{index + first_id}.png", "w") as member:
                    Image.fromarray(values).save(member, "PNG")


@pytest.mark.parametrize("first_id", [0, 1])
def test_mirror3d_finds_its_numbering_and_wraps(scores, tmp_path, tiny_model, first_id):
    write_mirror3d(tmp_path, first_id)
    entries = list_mirror3d(tmp_path)
    assert [entry.name for entry in entries] == ["44", "45"]
    sample = entries[1].load()
    assert sample.colour.shape == (456, 608, 3) and (sample.colour == 45).all()
    assert np.array_equal(sample.depth_m, np.where(sample.tom_mask, 2, 2.5))
    assert [
        row["name"] for row in scores(tmp_path, "--dataset", "mirror3d", "--test-only", "--model", tiny_model)["images"]
    ] == ["45"]


def test_mirror3ds_test_list_is_the_published_one(shared):
    with (shared / "mirror3d/nyu.csv").open() as table:
        assert {int(row["sample_id"]) for row in csv.DictReader(table) if row["split"] == "test"} == TEST_FRAMES
