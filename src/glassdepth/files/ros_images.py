"""Pictures and depth in ROS's `Image` and `CompressedImage` messages."""

import io
import struct
from typing import Any

import cv2
import numpy as np
from PIL import Image

from glassdepth.errors import GlassdepthError
from glassdepth.files.images import check_size

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_COLOUR_CHANNELS = {"rgb8": 3, "bgr8": 3, "8UC3": 3, "rgba8": 4, "bgra8": 4, "mono8": 1, "8UC1": 1}
_COLOUR_CHANNELS |= dict.fromkeys(("yuv422", "uyvy", "yuv422_yuy2", "yuyv"), 2)
_TO_RGB = {
    **dict.fromkeys(("bgr8", "8UC3"), cv2.COLOR_BGR2RGB),
    **dict.fromkeys(("mono8", "8UC1"), cv2.COLOR_GRAY2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), cv2.COLOR_YUV2RGB_UYVY),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), cv2.COLOR_YUV2RGB_YUY2),
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
}
# compressedDepth puts a format number and two constants before its PNG.
_DEPTH_HEADER = struct.Struct("<iff")
_PNG = b"\x89PNG"


def encoding_of(message: Any) -> str:
    """Of a compressed image too, whose format reads like "16UC1; compressedDepth png", or just "jpeg"."""
    if message.__msgtype__ == RAW:
        return str(message.encoding)
    if message.format == "png" and _opened(bytes(message.data)).mode.startswith("I"):
        return "16UC1"
    return str(message.format.partition(";")[0].strip())


def is_depth(message: Any) -> bool:
    return encoding_of(message) in _DEPTH_TYPES


def is_grey(message: Any) -> bool:
    return _COLOUR_CHANNELS.get(encoding_of(message)) == 1


def _opened(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data))
    check_size(*image.size)
    return image


def _rows(message: Any, dtype: np.dtype[Any], channels: int) -> np.ndarray:
    """Rows may be padded."""
    check_size(message.width, message.height)
    rows = message.data.reshape(message.height, message.step)[:, : message.width * channels * dtype.itemsize]
    return np.ascontiguousarray(rows).view(dtype).reshape(message.height, message.width, channels)


def colour_of(message: Any) -> np.ndarray:
    """H×W×3 uint8 RGB."""
    encoding = encoding_of(message)
    if message.__msgtype__ == COMPRESSED and not encoding.startswith("bayer"):
        pixels = np.asarray(_opened(bytes(message.data)).convert("RGB"))
        # The encoder takes whatever it is given for BGR.
        return pixels[..., ::-1] if "compressed rgb8" in message.format else pixels
    if encoding not in _COLOUR_CHANNELS:
        raise GlassdepthError(f"colour encoded as {encoding} is not read; convert it to rgb8 first")
    values = _rows(message, np.dtype(np.uint8), _COLOUR_CHANNELS[encoding])
    return cv2.cvtColor(values, _TO_RGB[encoding]) if encoding in _TO_RGB else values


def depth_of(message: Any) -> np.ndarray:
    """H×W uint16 counts, or float32 metres."""
    if not is_depth(message):
        raise GlassdepthError(f"{encoding_of(message)} is not depth, which is 16UC1 or 32FC1")
    kind = _DEPTH_TYPES[encoding_of(message)]
    if message.__msgtype__ == RAW:
        return _rows(message, np.dtype((">" if message.is_bigendian else "<") + kind), 1)[..., 0].astype(kind)
    data = bytes(message.data)
    if (start := data.find(_PNG, 0, _DEPTH_HEADER.size + len(_PNG))) < 0 or (kind == "f4" and not start):
        raise GlassdepthError(f"depth compressed as {message.format!r} is not read; record it raw or as PNG")
    counts = np.asarray(_opened(data[start:]))
    if kind == "u2":
        return counts
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    return np.divide(scale, counts - offset, out=np.zeros(counts.shape, np.float32), where=counts > 0)


def image_fields(values: np.ndarray) -> dict[str, Any]:
    """Those of an `Image` but its header, for H×W uint8, uint16 or float32."""
    encoding = {1: "mono8", 2: "16UC1", 4: "32FC1"}[values.itemsize]
    (height, width), data = values.shape, np.ascontiguousarray(values).view(np.uint8).ravel()
    step = width * values.itemsize
    return {"height": height, "width": width, "encoding": encoding, "is_bigendian": 0, "step": step, "data": data}
