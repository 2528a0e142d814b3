"""Repair of ROS recordings, which are written here as ROS's own tools write them."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from conftest import EXAMPLE, SENSOR_FILE, TRUTH, raw_image, write_recording
from PIL import Image
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from glassdepth import GlassdepthError
from glassdepth.files import recordings, ros_images
from glassdepth.files.maps import read_depth, read_mask

PHOTO, SENSOR = np.asarray(Image.open(EXAMPLE)), np.asarray(Image.open(SENSOR_FILE))
COLOUR, DEPTH = "/camera/color/image_raw", "/camera/aligned_depth_to_color/image_raw"
TYPES = get_typestore(Stores.ROS2_HUMBLE).types


def compressed(values, form, header=b""):
    Image.fromarray(values).save(content := io.BytesIO(), "PNG")
    return ros_images.COMPRESSED, {"format": form, "data": np.frombuffer(header + content.getvalue(), np.uint8)}


def message(kind, fields):
    return TYPES[kind](header=None, **fields)


def read_all(path):
    with AnyReader([path]) as reader:
        return [
            (one.topic, time, bytes(data), reader.deserialize(data, one.msgtype))
            for one, time, data in reader.messages()
        ]


@pytest.mark.parametrize(
    "colour",
    [
        raw_image(PHOTO, "rgb8", padding=4),
        raw_image(PHOTO[..., ::-1], "bgr8"),
        raw_image(np.dstack([PHOTO[..., ::-1], PHOTO[..., 0]]), "bgra8"),
        compressed(PHOTO, "rgb8; png compressed bgr8"),
        compressed(PHOTO, "png"),
    ],
)
def test_colour_in_each_encoding(colour):
    assert np.array_equal(ros_images.colour_of(message(*colour)), PHOTO) and not ros_images.is_depth(message(*colour))


@pytest.mark.parametrize(
    ("depth", "per_mm"),
    [
        (raw_image(SENSOR, "16UC1", padding=2, big_endian=True), 1),
        (raw_image(SENSOR / np.float32(1000), "32FC1"), 1e-3),
        (compressed(SENSOR, "png"), 1),
        (compressed(SENSOR, "16UC1; compressedDepth png", struct.pack("<iff", 0, 0, 0)), 1),
        (
            compressed(
                np.where(SENSOR > 0, 1e7 / SENSOR.clip(500) - 99, 0).round().astype(np.uint16),
                "32FC1; compressedDepth",
                struct.pack("<iff", 0, 1e4, -99),
            ),
            1e-3,
        ),
    ],
)
def test_depth_in_each_encoding(depth, per_mm):
    np.testing.assert_allclose(ros_images.depth_of(message(*depth)), SENSOR * per_mm, rtol=1e-3)


def test_an_encoding_that_is_not_read_is_named():
    with pytest.raises(GlassdepthError, match="bayer_rggb8"):
        ros_images.colour_of(message(*raw_image(PHOTO[..., 0], "bayer_rggb8")))
    with pytest.raises(GlassdepthError, match="rvl"):
        ros_images.depth_of(TYPES[ros_images.COMPRESSED](None, "16UC1; compressedDepth rvl", np.zeros(40, np.uint8)))


@pytest.mark.parametrize("name", ["run.bag", "run.mcap", "run.db3"])
def test_a_copy_gains_repaired_depth_under_the_original_stamps(cli, with_bundled, name):
    colour, depth = raw_image(PHOTO, "rgb8"), raw_image(SENSOR, "16UC1")
    frames = [(COLOUR, 1.0, *colour), ("/camera/depth/image_rect_raw", 1.0, *raw_image(SENSOR[::-1], "16UC1"))]
    frames += [(DEPTH, 1.005, *depth), (DEPTH, 1.1, *depth), (DEPTH, 1.2, *depth), (COLOUR, 1.21, *colour)]
    source = write_recording(Path(name), frames)
    said = cli("repair", source, "--out", "out")
    assert "repaired 2 frames" in said and "1 were left out" in said and "no colour image lies within" in said
    (copy,) = Path("out").glob("run.repaired*")
    before, after = read_all(source), read_all(copy)
    assert [row[:3] for row in after if "repaired" not in row[0]] == [row[:3] for row in before]
    headers = [row[3].header for row in before if row[0] == DEPTH][::2]
    depths, trusts = ([row[3] for row in after if row[0].endswith(end)] for end in ("/repaired", "_confidence"))
    assert [repr(one.header) for one in depths] == [repr(one.header) for one in trusts] == [*map(repr, headers)]
    error = ros_images.depth_of(depths[1]) / 1000 / read_depth(TRUTH / "depth.png") - 1
    assert (np.abs(error) < 0.05)[read_mask(TRUTH / "mask.png")].mean() > 0.8 and trusts[0].encoding == "mono8"
    assert "there already" in cli("repair", source, "--out", "out")
    assert "repaired already" in cli("repair", copy, "--out", "again", status=1)


def test_two_cameras_are_listed_to_choose_from(tmp_path):
    frames = [(f"/{side}/rgb/image", 1, *raw_image(PHOTO, "rgb8")) for side in ("left", "right")]
    frames += [(f"/{side}/depth/image", 1, *raw_image(SENSOR, "16UC1")) for side in ("left", "right")]
    source = write_recording(tmp_path / "two.bag", frames)
    with pytest.raises(GlassdepthError, match="--colour-topic from /left/rgb/image, /right/rgb/image"):
        recordings.find_topics(source)
    topics = recordings.find_topics(source, "right/rgb/image")
    assert topics.depth == "/right/depth/image" and topics.camera.size == (448, 336)


def test_bad_recordings_get_one_line_and_leave_nothing(cli, with_bundled):
    frames = [(COLOUR, 1, *raw_image(PHOTO, "rgb8")), (DEPTH, 1, *raw_image(0 * SENSOR, "16UC1"))]
    whole = write_recording(Path("blind.bag"), frames)
    Path("cut.bag").write_bytes(whole.read_bytes()[:9000])
    for source, cause in (
        (whole, "no frame could be repaired: too few readings"),
        (write_recording(Path("plain.bag"), frames[:1]), "has no depth images"),
        ("cut.bag", "cut.bag: "),
    ):
        assert cause in cli("repair", source, "--out", "out", status=1)
    assert not list(Path("out").glob("*.bag"))
