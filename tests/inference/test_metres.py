"""What is made of a network's metres, camera, sky, normals and layers. The network is replaced by a known room."""

import json
from dataclasses import replace
from fractions import Fraction
from itertools import count

import numpy as np
import pytest
import trimesh
from conftest import picture
from PIL import ExifTags, Image

import glassdepth
from glassdepth import Camera, GlassdepthError
from glassdepth.engines.interface import Engine
from glassdepth.files.cameras import read_camera
from glassdepth.files.maps import read_map
from glassdepth.files.video_reading import Timing
from glassdepth.files.video_writing import write_video
from glassdepth.inference.video import predict_video
from glassdepth.network.spec import Outputs

ROWS, COLUMNS = np.indices((48, 64))
SKY, BOX, MIRROR, PANE = ROWS < 8, (ROWS > 30) & (COLUMNS < 20), (ROWS > 20) & (COLUMNS > 50), COLUMNS == 40
DEPTH_M = np.where(BOX, 1, 3).astype(np.float32)


def logits(mask):
    return np.where(mask, 9, -9).astype(np.float32)


ROOM = Outputs(
    disparity=5 / DEPTH_M + 1,
    depth_m=DEPTH_M,
    tom_logits=logits(MIRROR | PANE & ~SKY),
    focal=np.float32(1.5),
    sky_logits=logits(SKY),
    normals=np.stack([0 * DEPTH_M, 0 * DEPTH_M, -np.ones_like(DEPTH_M)]),
    mirror_logits=logits(~PANE),
    behind_log_ratio=np.full_like(DEPTH_M, np.log(2)),
    confidence_logits=0 * DEPTH_M,
)


@pytest.fixture
def model(tiny_scene, monkeypatch):
    class Known(Engine):
        device = "nothing"

        def __call__(self, *_):
            return ROOM

    monkeypatch.setattr("glassdepth.inference.predictor.start_engine", lambda *_: Known())
    return glassdepth.load(tiny_scene)


def test_outputs_follow_from_the_networks(model):
    result = model.predict(picture())
    assert (result.camera, result.focal_source, result.scale_source) == (Camera(72, 72, 31.5, 23.5), *["estimated"] * 2)
    np.testing.assert_allclose(result.depth_m, DEPTH_M * ~SKY, rtol=1e-6)
    np.testing.assert_allclose(result.behind_m, result.depth_m * (1 + (MIRROR | PANE)), rtol=1e-6)
    assert np.array_equal(result.mirror_mask > 0.5, MIRROR) and (result.mirror_mask <= result.tom_mask).all()
    assert np.array_equal(result.normals[..., 2], -1.0 * ~SKY) and (result.confidence == 0.5).all()


def test_metres_follow_a_given_or_recorded_focal_length_but_known_distances_do_not(model, tmp_path):
    camera = {"fx": 144, "fy": 144, "cx": 30, "cy": 20}
    given = model.predict(picture(), camera=camera)
    assert (given.depth_m[20, 30], given.focal_source) == (pytest.approx(6), "given")
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 52
    picture().save(tmp_path / "a.jpg", exif=exif)
    recorded = model.predict(tmp_path / "a.jpg")
    assert (recorded.depth_m[20, 30], recorded.focal_source) == (pytest.approx(3 * 96.15 / 72, rel=1e-3), "exif")
    assert recorded.anchored([(30, 20, 5)]).with_camera(camera).depth_m[20, 30] == pytest.approx(5)


def test_one_distance_sets_the_scale_and_the_sky_stays_out(model):
    result = model.predict(picture())
    anchored = result.anchored([(5, 40, 1.5)])
    np.testing.assert_allclose(anchored.behind_m, 1.5 * result.behind_m, rtol=1e-5)
    assert anchored.scale_source == "distances" and not result.anchored(near_m=2, far_m=9).depth_m[SKY].any()
    for point, cause in (((5, 2, 9), "on the sky"), ((5, 40, 15), "decimal point")):
        with pytest.raises(GlassdepthError, match=cause):
            result.anchored([point])
    assert result.anchored([(5, 40, 1.4), (6, 41, 1.5), (7, 42, 1.7)]).depth_m[20, 30] == pytest.approx(4.5)
    assert result.anchored([(5, 40, 15)], unit="m").depth_m[40, 5] == pytest.approx(15)


def test_the_estimated_camera_is_that_of_the_picture_between_its_bars(model):
    result = model.predict(np.pad(np.asarray(picture()), ((12, 12), (0, 0), (0, 0))))
    assert result.camera == Camera(72, 72, 31.5, 35.5)
    assert np.array_equal(result.normals[..., 2], np.pad(-1.0 * ~SKY, ((12, 12), (0, 0))))


def test_a_panorama_gets_disparity_and_no_metres(model, tmp_path):
    picture().save(tmp_path / "round.jpg", xmp=b"<GPano:ProjectionType>equirectangular</GPano:ProjectionType>")
    result = model.predict(tmp_path / "round.jpg")
    assert result.depth_m is None and result.normals is None and np.array_equal(result.disparity, ROOM.disparity)
    with pytest.raises(GlassdepthError, match="equirectangular"):
        result.mesh()


def test_every_file(cli, model, tiny_scene, tmp_path):
    picture().save(tmp_path / "a.png")
    command = "predict", tmp_path / "a.png", "--model", tiny_scene, "--out"
    cli(*command, tmp_path / "plain")
    endings = {path.name[2:] for path in (tmp_path / "plain").glob("a.*")}
    assert endings == {"disparity.npy", "depth.npy", "mask.png", "preview.jpg", "camera.json"}
    cli(*command, out := tmp_path / "all", "--format", "png16,exr,mirror,normals,behind,confidence,ply,mesh")
    assert read_camera(out / "a.camera.json").for_photo((64, 48)) == Camera(72, 72, 31.5, 23.5)
    assert json.loads((out / "a.camera.json").read_text())["focal_source"] == "estimated"
    for suffix in ("png", "exr"):
        product = read_map(out / f"a.depth.{suffix}") * read_map(out / f"a.disparity.{suffix}")
        np.testing.assert_allclose(product, ~SKY, atol=1e-3)
    assert Image.open(out / "a.normals.png").getpixel((30, 20)) == (128, 128, 255)
    assert np.load(out / "a.normals.npy").shape == (48, 64, 3) and np.load(out / "a.behind.npy").max() == 6
    assert (
        np.array_equal(read_map(out / "a.mirror.png") > 127, MIRROR) and read_map(out / "a.confidence.png").min() == 128
    )
    points = trimesh.load(out / "a.ply").metadata["_ply_raw"]["vertex"]["data"]
    assert (points["nz"] == -1).all() and 0.9 * (~SKY).sum() < len(points) < (~SKY).sum()


def test_a_mesh_is_cut_at_edges_faces_the_camera_and_wears_the_photo(cli, model, tiny_scene, tmp_path):
    picture().save(tmp_path / "a.png")
    cli("predict", tmp_path / "a.png", "--model", tiny_scene, "--out", tmp_path, "--format", "mesh")
    (mesh,) = trimesh.load(tmp_path / "a.mesh.glb").geometry.values()
    assert np.ptp(mesh.triangles[..., 2], axis=1).max() < 1e-5 and (mesh.face_normals[:, 2] > 0.99).all()
    np.testing.assert_allclose(mesh.bounds, [[-1.3125, -0.979, -3], [1.3125, 0.646, -1]], atol=1e-3)
    x, y, z = mesh.vertices.T
    seen = np.asarray(picture())[np.rint(72 * y / z + 23.5).astype(int), np.rint(31.5 - 72 * x / z).astype(int)]
    assert np.abs(mesh.visual.to_color().vertex_colors[:, :3].astype(int) - seen).mean() < 8


def test_a_model_without_a_head_says_so(cli, tiny_model, tmp_path):
    picture().save(tmp_path / "a.png")
    command = "predict", tmp_path / "a.png", "--model", tiny_model, "--out", tmp_path, "--format"
    assert "gives no normals" in cli(*command, "normals", status=1) and "needs metres" in cli(
        *command, "mesh", status=1
    )


def test_a_shot_has_one_camera_and_steady_metres(model, tmp_path, monkeypatch):
    calls = count()

    def wavering(*_):
        factor = np.float32([1.2, 1, 0.8][next(calls) % 3])
        return replace(ROOM, focal=factor * ROOM.focal, depth_m=factor * DEPTH_M)

    monkeypatch.setattr(model, "_outputs", wavering)
    rate = Fraction(25)
    write_video(tmp_path / "a.mp4", [(np.asarray(picture()), Timing(index, 1, 1 / rate, rate)) for index in range(12)])
    results = [frame.prediction for frame in predict_video(model, tmp_path / "a.mp4")]
    assert [one.camera.fx for one in results] == [72] * 12
    assert [one.depth_m[20, 30] for one in results] == pytest.approx([3] * 12, rel=1e-3)
