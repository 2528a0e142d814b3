import json
import signal
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from glassdepth.files.maps import read_map
from glassdepth.files.video_reading import Timing, read_video
from glassdepth.files.video_writing import write_video
from glassdepth.inference.steadying import Steadier


def textured(seed, width=160):
    blobs = np.random.default_rng(seed).integers(0, 256, (24, width // 4, 3), np.uint8)
    return np.asarray(Image.fromarray(blobs).resize((width, 96)))


def encode(path, count=5, codec="h264", times=None, prepare=lambda stream: None, **options):
    """A pan over one texture. `times` replaces the packets' own."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25, width=128, height=96, pix_fmt="yuv420p")
        if times:
            stream.options = {"bf": "0"}
        prepare(stream)
        frames = [av.VideoFrame.from_ndarray(textured(0)[:, index : index + 128].copy()) for index in range(count)]
        for index, packet in enumerate(packet for frame in [*frames, None] for packet in stream.encode(frame)):
            if times:
                packet.pts = packet.dts = times[index]
            container.mux(packet)
    return path


@pytest.fixture
def predict(cli, tiny_model, tmp_path):
    def run(path, *options, status=0):
        said = cli("predict", path, "--out", tmp_path / "out", "--model", tiny_model, *options, status=status)
        return (
            said if status else json.loads((tmp_path / "out" / f"{path.stem}.frames/frames.json").read_text())["frames"]
        )

    return run


def test_steadying_undoes_a_jump_in_scale_and_resets_at_a_cut():
    steadier, disparity = Steadier(), np.tile(np.linspace(1, 2, 160, dtype=np.float32) ** 2, (96, 1))
    steadier.fit(textured(0), disparity)
    fit = steadier.fit(textured(0), 2 * disparity + 1)
    assert (fit.scale, fit.shift, fit.starts_shot) == pytest.approx((0.5, -0.5, False), abs=0.02)
    assert steadier.fit(textured(1), disparity).starts_shot


@pytest.mark.parametrize("step_px", [1, 4, 16])
def test_a_view_that_returns_gets_its_values_back(step_px):
    """What comes into view is always too near, as from a model with a bias, so a chain of fits would grow for ever."""
    room, steadier = np.tile(textured(0, 512), (1, 2, 1)), Steadier()
    biased = np.tile(np.linspace(1, 2, 128, dtype=np.float32) ** 2, (96, 1))
    for left in range(0, 513, step_px):
        fit = steadier.fit(room[:, left : left + 128], biased)
        assert not fit.starts_shot and np.abs(fit.scale * biased + fit.shift - biased).max() < 0.1 * np.ptp(biased)


@pytest.mark.parametrize(("through", "second", "cuts"), [(None, 1, 1), (0, 1, 1), (255, 1, 1), (0, 0, 0)])
def test_a_fade_to_another_scene_starts_one_shot(through, second, cuts):
    stops, steadier = [textured(0), *([] if through is None else [through]), textured(second)], Steadier()
    shares = np.linspace(-0.2, 1.2, 30).clip(0, 1)
    frames = [
        (one * (1 - share) + other * share).astype(np.uint8) for one, other in pairwise(stops) for share in shares
    ]
    assert sum(steadier.fit(frame, np.ones((9, 9), np.float32)).starts_shot for frame in frames) == cuts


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


def test_a_shorter_clip_leaves_none_of_the_last_ones_maps_and_pngs_share_a_range(predict, tmp_path):
    for count in (6, 3):
        predict(encode(tmp_path / "clip.mp4", count), "--format", "npy,png16")
    pictures = sorted((tmp_path / "out/clip.frames").glob("*.png"))
    assert (
        len(pictures) == 3
        and len({(info["scale"], info["offset"]) for info in (Image.open(path).info for path in pictures)}) == 1
    )
    for path in pictures:
        np.testing.assert_allclose(read_map(path), np.load(path.with_suffix(".npy")), atol=1e-4)


@pytest.mark.parametrize("name", ["a.avi", "a.flv", "a.mts", "a.mkv"])
def test_containers_give_frames_in_order(predict, tmp_path, name):
    times = [frame["time_s"] for frame in predict(encode(tmp_path / name))]
    assert np.diff(times) == pytest.approx([0.04] * 4) and len(list(read_video(tmp_path / "out/a.preview.mp4"))) == 5


def test_repeated_times_are_moved_apart(predict, tmp_path):
    times = [frame["time_s"] for frame in predict(encode(tmp_path / "a.mkv", times=[0, 1, 1, 1, 4]))]
    assert min(np.diff(times)) > 0 and times[-1] == pytest.approx(0.16)


@pytest.mark.parametrize("suffix", [".gif", ".webp", ".png"])
def test_an_animated_picture_is_a_video(predict, tmp_path, suffix):
    first, *rest = (Image.fromarray(textured(seed)) for seed in range(3))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=rest, duration=[100, 200, 100])
    assert [frame["time_s"] for frame in predict(path)] == [0, 0.1, 0.3]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.flv", "a.mts"])
def test_a_truncated_file_is_refused(predict, tmp_path, name):
    path = encode(
        tmp_path / name, 30, "flv" if "flv" in name else "mpeg4", **{"movflags": "faststart"} if "mp4" in name else {}
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "is truncated" in predict(path, status=1) and not list((tmp_path / "out").glob("a*"))


@pytest.mark.parametrize(("turns", "mirrored"), [(0, True), (1, False), (1, True), (2, True), (3, False)])
def test_the_display_matrix_is_obeyed(tmp_path, turns, mirrored):
    path = encode(tmp_path / "a.mp4", 1, prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored))
    ((shown, _),), ((stored, _),) = read_video(path), read_video(encode(tmp_path / "plain.mp4", 1))
    assert np.array_equal(shown.pixels, np.rot90(stored.pixels, turns)[:, :: -1 if mirrored else 1])


def test_the_preview_keeps_the_pixel_aspect(predict, tmp_path):
    predict(
        encode(
            tmp_path / "a.mp4",
            prepare=lambda stream: setattr(stream.codec_context, "sample_aspect_ratio", Fraction(4, 3)),
        )
    )
    with av.open(tmp_path / "out/a.preview.mp4") as preview:
        assert preview.streams.video[0].display_aspect_ratio == Fraction(16, 9)


def test_ctrl_c_stops_a_video(predict, tmp_path, monkeypatch):
    seen, fit = [], Steadier.fit

    def press_at_the_third(*arguments):
        seen.append(1)
        if len(seen) == 3:
            signal.default_int_handler(signal.SIGINT, None)
        return fit(*arguments)

    monkeypatch.setattr(Steadier, "fit", press_at_the_third)
    predict(encode(tmp_path / "a.mp4", 30), status=130)
    assert len(seen) == 3 and not list((tmp_path / "out").glob("a*"))


def test_phone_video_of_a_bare_wall_comes_out_upright_and_as_one_shot(shared):
    path = shared / "ordinary-images/iphone_rotated.mov"
    frames = [photo.pixels for photo, _ in read_video(path)]
    assert len(frames) == 66
    steadier = Steadier()
    assert not any(steadier.fit(frame, np.ones((9, 9), np.float32)).starts_shot for frame in frames)
    assert np.abs(frames[0] - cv2.VideoCapture(str(path)).read()[1][..., ::-1].astype(int)).mean() < 5


def test_parallax_is_no_dissolve():
    """Slats slide over a wall, so that each frame is like the last but soon unlike any before."""
    wall, slats, steadier = textured(0, 512), textured(1, 512), Steadier()
    for left in range(0, 60, 2):
        in_front = ((np.arange(128) + left) // 32 % 2 == 0)[:, None]
        frame = np.where(in_front, slats[:, left : left + 128], wall[:, 100 - left // 2 : 228 - left // 2])
        assert not steadier.fit(frame, np.ones((9, 9), np.float32)).starts_shot
