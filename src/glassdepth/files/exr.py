"""OpenEXR files, as linear colour or as one map."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import OpenEXR

from glassdepth.errors import GlassdepthError
from glassdepth.files.images import check_size


@dataclass(frozen=True)
class Layers:
    channels: dict[str, np.ndarray]
    """Of all parts, each laid into the frame that the file declares, with NaN where it holds no pixels."""
    pixel_aspect: float
    is_panorama: bool


def _in_frame(values: np.ndarray, header: dict[str, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Renderers store only a region's pixels, or more than the frame's."""
    (low, high), (first, last) = header["dataWindow"], header["displayWindow"]
    margins = np.column_stack([low - first, last - high])[::-1]
    if not margins.any():
        return values
    kept = values[
        tuple(
            slice(max(0, -before), side + min(0, after))
            for (before, after), side in zip(margins, values.shape, strict=True)
        )
    ]
    return np.pad(kept, margins.clip(0), constant_values=np.nan)


def _full_size(channel: OpenEXR.Channel, header: dict[str, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Chroma is stored at half the size. Some releases of the binding pack it at the start of a full-size array."""
    (low, high), down, across = header["dataWindow"], channel.ySampling, channel.xSampling
    columns, rows = (high - low + 1) // (across, down)
    values = channel.pixels.astype(np.float32).ravel()[: rows * columns].reshape(rows, columns)
    return values if down == across == 1 else values.repeat(down, 0).repeat(across, 1)


def has_one_channel(path: Path) -> bool:
    return sum(len(part.header["channels"]) for part in OpenEXR.File(str(path), header_only=True).parts) == 1


def read_layers(path: Path) -> Layers:
    with path.open("rb") as file:
        if file.read(4) != b"\x76\x2f\x31\x01":
            raise GlassdepthError("not an OpenEXR file")
    for part in OpenEXR.File(str(path), header_only=True).parts:
        for low, high in (part.header["dataWindow"], part.header["displayWindow"]):
            check_size(*(high.astype(np.int64) - low + 1).tolist())
    parts, channels = OpenEXR.File(str(path), separate_channels=True).parts, {}
    if not parts:
        raise GlassdepthError("not a whole OpenEXR file")
    for part in parts:
        for name, channel in part.channels.items():
            full_name = f"{part.name()}.{name}" if len(parts) > 1 and "." not in name else name
            channels[full_name] = _in_frame(_full_size(channel, part.header), part.header)
    header = parts[0].header
    return Layers(channels, float(header.get("pixelAspectRatio", 1)), "envmap" in header)


def colour_of(layers: Layers) -> tuple[np.ndarray, np.ndarray | None]:
    """H×W×3 and any alpha: from RGB, from a renderer's beauty pass, or from luminance with or without chroma."""
    channels = layers.channels
    prefixes = sorted(name[:-1] for name in channels if name.split(".")[-1] == "R")
    if prefixes:
        beauty = re.compile("^$|combined|beauty|rgb", re.IGNORECASE)
        prefix = next(filter(beauty.search, prefixes), prefixes[0])
        return np.dstack([channels[prefix + colour] for colour in "RGB"]), channels.get(prefix + "A")
    if "Y" not in channels:
        raise GlassdepthError(f"no colour among its channels ({', '.join(channels)})")
    luminance = channels["Y"]
    red, blue = ((channels.get(name, 0) + 1) * luminance for name in ("RY", "BY"))
    return np.dstack([red, (luminance - 0.2126 * red - 0.0722 * blue) / 0.7152, blue]), channels.get("A")


def _depth_rank(name: str, names: set[str]) -> int:
    """How surely a channel holds depth, from 0 for not at all."""
    layer, _, own = name.rpartition(".")
    if own in {"A", "a"}:
        return 0
    if re.search(r"depth|(^|\.)z(\.|$)", (layer or own).lower()) or own.lower() == "depth":
        # Blender's denoiser has a depth of its own, blurred and summed along reflections.
        return 1 if "denois" in name.lower() else 3 if name == "Z" else 2
    is_vector = f"{layer}.{'X' if own == 'Z' else 'x'}" in names or re.search(
        "normal|position|vector|mist", name.lower()
    )
    return int(own in {"Z", "z"} and not is_vector)


def map_of(layers: Layers) -> np.ndarray:
    """The depth channel, or the one map that all colour channels repeat."""
    channels = layers.channels
    ranks = {name: _depth_rank(name, set(channels)) for name in channels}
    if {"X", "Y", "Z"} <= ranks.keys():
        ranks["Z"] = 0
    best = [name for name, rank in ranks.items() if rank == max(ranks.values()) and name.split(".")[-1] != "A"]
    first, *others = (channels[name] for name in best)
    is_vector = not ranks[best[0]] and any(name[-1] in "Zz" for name in best)
    if is_vector or not all(np.array_equal(first, other, equal_nan=True) for other in others):
        fault = "several channels that may be depth differ" if ranks[best[0]] else "no channel is named Z or depth"
        raise GlassdepthError(f"{fault} ({', '.join(best)})")
    return first


def write_map(path: Path, values: np.ndarray, attributes: dict[str, str]) -> None:
    # ZIP would save a fifth of the file, in four times as long.
    header = {"compression": OpenEXR.RLE_COMPRESSION, "type": OpenEXR.scanlineimage, **attributes}
    OpenEXR.File(header, {"Z": np.ascontiguousarray(values, np.float32)}).write(str(path))
