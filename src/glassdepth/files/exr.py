"""OpenEXR files, as linear colour or as one map."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import OpenEXR

from glassdepth.errors import GlassdepthError

SizeCheck = Callable[[int, int], None]


def _channels(path: Path, check_size: SizeCheck) -> dict[str, np.ndarray]:
    with path.open("rb") as file:
        if file.read(4) != b"\x76\x2f\x31\x01":
            raise GlassdepthError("not an OpenEXR file")
    low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
    check_size(*(high.astype(np.int64) - low + 1).tolist())
    channels = OpenEXR.File(str(path), separate_channels=True).channels()
    return {name: channel.pixels.astype(np.float32) for name, channel in channels.items()}


def read_colour(path: Path, check_size: SizeCheck) -> np.ndarray:
    """H×W×3 from RGB, from a renderer's first RGB layer, or from luminance with or without chroma."""
    channels = _channels(path, check_size)
    layers = sorted(name[:-1] for name in channels if name.split(".")[-1] == "R")
    if layers:
        layer = next((layer for layer in layers if not layer or "Combined" in layer), layers[0])
        return np.dstack([channels[layer + colour] for colour in "RGB"])
    if "Y" not in channels:
        raise GlassdepthError(f"no colour among its channels ({', '.join(channels)})")
    luminance = channels["Y"]
    if "RY" not in channels:
        return np.dstack([luminance] * 3)
    height, width = luminance.shape
    # The binding packs the half-size chroma at the start of a full-size array.
    chroma = (channels[name].ravel()[: height * width // 4].reshape(height // 2, width // 2) for name in ("RY", "BY"))
    red, blue = ((ratio.repeat(2, 0).repeat(2, 1) + 1) * luminance for ratio in chroma)
    return np.dstack([red, (luminance - 0.2126 * red - 0.0722 * blue) / 0.7152, blue])


def read_map(path: Path, check_size: SizeCheck) -> np.ndarray:
    """The Z channel, or the one map that all colour channels repeat."""
    channels = _channels(path, check_size)
    if named := [name for name in channels if name.split(".")[-1] == "Z"]:
        return channels[named[0]]
    first, *others = (values for name, values in channels.items() if name != "A")
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        raise GlassdepthError(f"no Z channel, and its channels ({', '.join(channels)}) differ")
    return first


def write_map(path: Path, values: np.ndarray, attributes: dict[str, str]) -> None:
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage, **attributes}
    OpenEXR.File(header, {"Z": np.ascontiguousarray(values, np.float32)}).write(str(path))
