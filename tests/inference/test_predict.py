import io
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from conftest import picture
from PIL import Image

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.files.maps import read_map


@pytest.mark.parametrize("size", [(1, 1), (33, 500), (1200, 900)])
def test_any_size_in_the_same_size_out(tiny, size):
    for image in (picture(*size), Image.new("RGB", size)):
        result = tiny.predict(image)
        assert result.disparity.shape == result.tom_mask.shape == size[::-1]
        assert result.disparity.dtype == np.float32 and np.isfinite(result.disparity).all()
        assert result.depth_m is None and 0 <= result.tom_mask.min() <= result.tom_mask.max() <= 1


def test_a_folder_is_mirrored_and_a_second_run_skips_its_own_outputs(cli, tiny, tiny_model, tmp_path, offline):
    (tmp_path / "sub").mkdir()
    picture().save(tmp_path / "sub" / "é a.PNG")
    for _ in range(2):
        said = cli(
            "predict",
            tmp_path,
            "--out",
            tmp_path / "out",
            "--model",
            tiny_model,
            "--format",
            "npy,png16,exr,mask,preview",
        )
        assert "1 of 1" in said and "on cpu" in said
    ((path, result),) = tiny.predict_all(tmp_path)
    assert path.name == "é a.PNG"
    for suffix in ("npy", "png", "exr"):
        np.testing.assert_allclose(read_map(tmp_path / f"out/sub/é a.disparity.{suffix}"), result.disparity, atol=1e-5)
    assert Image.open(tmp_path / "out/sub/é a.preview.jpg").size == (64, 48)


def test_known_distances_give_metres(tiny):
    result = tiny.predict(picture())
    near, far = (np.unravel_index(pick(result.disparity), (48, 64)) for pick in (np.argmax, np.argmin))
    depth_m = result.anchored([(*near[::-1], 1.5), (*far[::-1], 4.0)]).depth_m
    assert (depth_m[near], depth_m[far]) == pytest.approx((1.5, 4.0), rel=1e-3)
    for points, cause in [
        ([(*near[::-1], 4), (*far[::-1], 1)], "contradict"),
        ([(1, 1, 2)], "at least two"),
        ([(99, 1, 2)], "outside"),
    ]:
        with pytest.raises(GlassdepthError, match=cause):
            result.anchored(points)


def test_a_live_camera_may_warm_up_and_reuse_its_buffer(tiny):
    tiny.warm_up(64, 48)
    buffer = np.array(picture())
    result = tiny.predict(buffer)
    buffer[:] = 0
    assert np.array_equal(result.photo.pixels, picture())
    assert np.array_equal(result.disparity, tiny.predict(picture()).disparity)
    with pytest.raises(GlassdepthError, match="no pixels"):
        tiny.warm_up(-1, 48)


def test_a_cloud_needs_metres(cli, tiny_model, tmp_path):
    picture().save(tmp_path / "a.png")
    command = "predict", tmp_path / "a.png", "--out", tmp_path, "--model", tiny_model, "--format", "ply,glb"
    assert "--near" in cli(*command, status=1)
    cli(*command, "--near", 2, "--far", 2.2, "--fov", 60)
    ply, (glb,) = trimesh.load(tmp_path / "a.ply"), trimesh.load(tmp_path / "a.glb").geometry.values()
    assert np.percentile(ply.vertices[:, 2], (1, 99)) == pytest.approx((2, 2.2), rel=0.02)
    np.testing.assert_allclose(glb.vertices, ply.vertices * (1, -1, -1))


def test_fusion_keeps_the_size_and_ignores_the_order(cli, bracket, tmp_path):
    cli("fuse", *bracket, "--out", tmp_path / "fused.png")
    fused = np.asarray(Image.open(tmp_path / "fused.png"))
    assert fused.shape == (70, 100, 3) and np.array_equal(fused, glassdepth.fuse(bracket[::-1]).pixels)
    assert not np.array_equal(fused, glassdepth.fuse(bracket[:1]).pixels)
    assert "Shrinking the shots from 100×70 to 64×45" in cli(
        "fuse", *bracket, "--out", tmp_path / "small.png", "--working-size", 64
    )


def test_fusion_refuses_mixed_sizes_and_spares_its_inputs(cli, bracket, tmp_path):
    assert "one of the shots" in cli("fuse", *bracket, "--out", bracket[0], status=1)
    picture().save(bracket[1])
    assert "shot1.png: is 64×48" in cli("fuse", *bracket, "--out", tmp_path / "fused.png", status=1)


def test_predict_takes_a_bracket(cli, bracket, tiny, tiny_model, tmp_path):
    cli("predict", *bracket, "--bracket", "--out", tmp_path / "out", "--model", tiny_model)
    (written,) = (tmp_path / "out").glob("*.npy")
    np.testing.assert_allclose(np.load(written), tiny.predict(bracket).disparity, atol=1e-5)


def test_a_users_files_are_not_replaced(cli, tiny_model, tmp_path):
    picture().save(tmp_path / "f.jpg")
    picture(seed=1).save(label := tmp_path / "f.mask.png")
    before, command = label.read_bytes(), ("predict", tmp_path / "f.jpg", "--out", tmp_path, "--model", tiny_model)
    assert "f.mask.png is there already" in cli(*command, status=1) and label.read_bytes() == before
    assert "--overwrite" in cli("export", "--model", tiny_model, "--out", label, status=1)
    cli(*command, "--overwrite")
    assert label.read_bytes() != before


def test_a_second_run_does_only_what_changed_and_leaves_nothing_stale(cli, tiny_model, tmp_path):
    for seed in range(3):
        picture(seed=seed).save(tmp_path / f"{seed}.png")
    command = "predict", tmp_path, "--out", tmp_path / "out", "--model", tiny_model
    cli(*command, "--near", 1, "--far", 2)
    (tmp_path / "out/0.mask.png").unlink()
    assert "(2 were there already)" in cli(*command, "--near", 1, "--far", 2) and (tmp_path / "out/0.mask.png").exists()
    picture(seed=9).save(tmp_path / "1.png")
    assert "already" not in cli(*command)
    assert {path.name for path in (tmp_path / "out").glob("*.depth.png")} == {"0.depth.png", "2.depth.png"}


def test_depth_maps_in_a_folder_are_passed_over(cli, tiny_model, plain_folder, tmp_path):
    shutil.rmtree(plain_folder / "mask")
    said = cli("predict", plain_folder, "--out", tmp_path / "out", "--model", tiny_model)
    assert "Passing over 8 depth maps" in said and "4 of 4" in said


@pytest.mark.parametrize(
    "wrong", [None, 3, b"a.jpg", {"a": 1}, io.BytesIO(), [[0, 1], [1, 0]], torch.zeros(2, 3, 9, 9)]
)
def test_any_other_type_gets_our_error(tiny, wrong):
    depth_m, result = np.ones((48, 64)), tiny.predict(picture())
    calls = [
        tiny.predict,
        lambda depth: tiny.repair(result, depth),
        lambda paths: next(tiny.predict_all(paths)),
        result.anchored,
    ]
    if wrong is not None:
        calls += [
            lambda mask: tiny.repair(result, depth_m, mask=mask),
            lambda camera: tiny.repair(result, depth_m, camera=camera),
        ]
    for call in calls:
        with pytest.raises(GlassdepthError):
            call(wrong)


def test_a_blank_photo_is_named(tiny, tmp_path, caplog):
    Image.new("RGB", (40, 30), "white").save(tmp_path / "white.png")
    tiny.predict(tmp_path / "white.png")
    assert "white.png is blank" in caplog.text


def test_bars_and_cut_out_pixels_are_unknown_and_do_not_sway_the_rest(tiny):
    inner = np.asarray(picture(160, 90))
    alone, barred = (
        tiny.predict(pixels).anchored(near_m=2, far_m=2.2)
        for pixels in (inner, np.pad(inner, ((15, 15), (0, 0), (0, 0))))
    )
    np.testing.assert_allclose(barred.depth_m, np.pad(alone.depth_m, ((15, 15), (0, 0))), rtol=0.01)
    opaque = np.hypot(*(np.indices((90, 160)) - 45)) < 30
    cutout = tiny.predict(np.dstack([inner, opaque * np.uint8(255)])).anchored(near_m=2, far_m=2.2)
    assert np.array_equal(cutout.depth_m > 0, opaque) and not cutout.tom_mask[~opaque].any()
    assert 0.9 * opaque.sum() < len(cutout.point_cloud().points_m) <= opaque.sum()


def test_a_photos_stated_geometry_is_obeyed_or_refused(tiny, tmp_path):
    picture(60, 60).save(tmp_path / "squeezed.png", dpi=(300, 400))
    result = tiny.predict(tmp_path / "squeezed.png")
    flat = replace(result, coarse_disparity=np.ones_like(result.coarse_disparity), scale_source="distances")
    across, down, _ = np.ptp(flat.point_cloud().points_m, axis=0)
    assert across / down == pytest.approx(4 / 3, rel=0.01) and result.coarse_disparity.shape == (56, 70)
    picture(128, 64).save(tmp_path / "round.jpg", xmp=b"<GPano:ProjectionType>equirectangular</GPano:ProjectionType>")
    with pytest.raises(GlassdepthError, match="equirectangular"):
        tiny.predict(tmp_path / "round.jpg").anchored(near_m=1, far_m=4)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([(5, 0, 4000), (95, 0, 1000)], "--unit mm"),
        ([(5, 0, 40), (95, 0, 1)], "decimal point"),
        ([(5, 0, 4), (50, 0, 16), (95, 0, 1)], r"16 m at \(50, 0\).*1.6 m would"),
        ([(5, 0, 4), (9, 0, 3)], "too close together"),
    ],
)
def test_known_distances_that_make_no_sense_are_refused(tiny, points, cause):
    ramp = replace(tiny.predict(picture(100, 50)), coarse_disparity=np.tile(np.arange(100, dtype=np.float32), (50, 1)))
    with pytest.raises(GlassdepthError, match=cause):
        ramp.anchored(points)
    assert ramp.anchored([(5, 0, 40_000), (95, 0, 1000)], unit="mm").depth_m[0, 5] == pytest.approx(40, rel=1e-3)


def test_very_large_photos_are_worked_on_one_at_a_time(tiny, tmp_path, monkeypatch):
    for seed in range(4):
        picture(seed=seed).save(tmp_path / f"{seed}.png")
    busy, predict = threading.Lock(), tiny.predict

    def alone(path):
        assert busy.acquire(blocking=False)
        result = predict(path)
        busy.release()
        return result

    monkeypatch.setattr("glassdepth.files.images._LARGE_PIXELS", 1000)
    monkeypatch.setattr(tiny, "predict", alone)
    assert len(list(tiny.predict_all(tmp_path))) == 4
