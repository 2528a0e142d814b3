import json
from fractions import Fraction

import av
import numpy as np
import pytest
import trimesh
from conftest import picture
from PIL import Image

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.cli.main import app
from glassdepth.files.maps import read_map
from glassdepth.files.video import Timing, read_video, write_video
from glassdepth.inference.video import Steadier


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


@pytest.mark.parametrize("command", [[], *([command.callback.__name__] for command in app.registered_commands)])
def test_each_help_has_an_example(cli, command):
    assert " ".join(["Example: glassdepth", *command]) in cli(*command, "--help")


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


def textured(seed):
    return np.asarray(
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (24, 40, 3), np.uint8)).resize((160, 96))
    )


def test_steadying_undoes_a_jump_in_scale_and_resets_at_a_cut():
    steadier, disparity = Steadier(), np.tile(np.linspace(1, 2, 160, dtype=np.float32) ** 2, (96, 1))
    assert steadier.fit(textured(0)[:, :128], disparity[:, :128]) is None
    assert steadier.fit(textured(0)[:, 4:132], 2 * disparity[:, 4:132] + 1) == pytest.approx((0.5, -0.5), abs=0.02)
    assert steadier.fit(textured(1)[:, :128], disparity[:, :128]) is None


def test_video_keeps_its_frame_rate_and_finds_its_shots(cli, tiny_model, tmp_path):
    rate = Fraction(30000, 1001)
    clip = [
        (textured(index // 4)[:, index : index + 128], Timing(index * 1001, 1001, Fraction(1, 30000), rate))
        for index in range(8)
    ]
    write_video(tmp_path / "clip.mp4", clip)
    for _ in range(2):
        assert "1 of 1" in cli("predict", tmp_path, "--out", tmp_path, "--model", tiny_model)
    with av.open(tmp_path / "clip.preview.mp4") as preview:
        assert (preview.streams.video[0].average_rate, preview.streams.video[0].frames) == (rate, 8)
    listing = json.loads((tmp_path / "clip.frames/frames.json").read_text())
    assert [frame["shot"] for frame in listing["frames"]] == [0] * 4 + [1] * 4
    assert np.load(tmp_path / "clip.frames/000007.disparity.npy").shape == (96, 128)


def test_phone_video_comes_out_upright(shared):
    import cv2

    path = shared / "ordinary-images/iphone_rotated.mov"
    frames = [pixels for pixels, _ in read_video(path)]
    assert len(frames) == 66
    assert np.abs(frames[0] - cv2.VideoCapture(str(path)).read()[1][..., ::-1].astype(int)).mean() < 5
