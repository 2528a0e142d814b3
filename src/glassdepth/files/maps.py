"""Reading and writing maps of depth, disparity and masks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files import exr
from glassdepth.files.arrays import Source, as_array, is_path
from glassdepth.files.atomic import atomic_path
from glassdepth.files.images import check_size, is_deep_grey, open_image
from glassdepth.files.signature import SIGNATURE
from glassdepth.files.units import Unit, assumed_unit, to_metres

MAP_SUFFIXES = {".png", ".npy", ".tif", ".tiff", ".exr", ".pgm"}
_GDAL_NODATA = 42113
# A mask with few values, all of them low, numbers its objects or classes.
_MOST_LABELS = 32


@dataclass(frozen=True)
class Depth:
    metres: np.ndarray
    """H×W float32; 0 is unknown."""
    assumed_unit: str | None
    """Set if neither the caller nor the file stated one."""


def as_map(array: np.ndarray) -> np.ndarray:
    """Drop axes of length one down to H×W."""
    array = np.squeeze(array) if array.ndim > 2 else array
    if array.ndim != 2 or array.dtype.kind not in "buif":
        raise GlassdepthError(f"expected one number a pixel, but found {array.dtype} of shape {array.shape}")
    check_size(array.shape[1], array.shape[0])
    return array


def _from_image(image: Image.Image) -> tuple[np.ndarray, str | None]:
    """The values, and their quantity if it is a PNG of ours. What the file marks as no data becomes 0."""
    nothing = getattr(image, "tag_v2", {}).get(_GDAL_NODATA, image.info.get("transparency"))
    values = as_map(np.asarray(ImageOps.exif_transpose(image)))
    if image.info.get("Software") == SIGNATURE and "scale" in image.info:
        scaled = values * float(image.info["scale"]) + float(image.info["offset"])
        return scaled.astype(np.float32), image.info["quantity"]
    return np.where(values == float(nothing), 0, values) if nothing and is_deep_grey(image) else values, None


def _read(source: Source, what: str) -> tuple[np.ndarray, str | None]:
    if not is_path(source):
        return _from_image(source) if isinstance(source, Image.Image) else (as_map(as_array(source, what)), None)
    path = Path(source)
    with naming_errors(path):
        if path.suffix.lower() == ".npy":
            return np.array(as_map(np.load(path, mmap_mode="r"))), None
        if path.suffix.lower() == ".exr":
            return exr.map_of(exr.read_layers(path)), None
        with open_image(path) as image:
            return _from_image(image)


def read_map(source: Source) -> np.ndarray:
    """An H×W array as stored, or as float32 in its true unit if it is a PNG that records its scale."""
    return _read(source, "a map")[0]


def load_depth(source: Source, unit: Unit | None = None) -> Depth:
    """A scale that the file records comes before `unit`."""
    values, quantity = _read(source, "depth")
    with naming_errors(source if is_path(source) else "depth"):
        if quantity == "disparity":
            raise GlassdepthError("holds relative disparity, not depth")
        stated = "m" if quantity else unit
        return Depth(to_metres(values, stated), assumed_unit(values) if stated is None else None)


def read_depth(source: Source, unit: Unit | None = None) -> np.ndarray:
    return load_depth(source, unit).metres


def _mask_levels(image: Image.Image) -> np.ndarray:
    upright = ImageOps.exif_transpose(image)
    # A palette that starts with black gives colours to numbered objects.
    is_numbered = upright.mode == "P" and not any((upright.getpalette() or [])[:3])
    if is_deep_grey(upright) or (is_numbered and np.asarray(upright).max() < _MOST_LABELS):
        return np.asarray(upright)
    *colours, alpha = np.asarray(upright.convert("RGBA")).transpose(2, 0, 1)
    painted = np.maximum.reduce(colours)
    # Editors paint a mask on a transparent layer, in any one colour.
    return painted if np.ptp(alpha) == 0 or np.ptp(painted[alpha == alpha.max()]) > 127 else alpha


def read_mask(source: Source) -> np.ndarray:
    """True above half of the mask's range, whether that is 0–1, 0–255 or 16-bit, and on every numbered object."""
    if is_path(source) and Path(source).suffix.lower() not in {".npy", ".exr"}:
        with naming_errors(source), open_image(Path(source)) as image:
            return read_mask(image)
    is_image = isinstance(source, Image.Image)
    values = _mask_levels(source) if is_image else _read(source, "a mask")[0]
    if is_image and source.info.get("Software") == SIGNATURE:
        return values > 127
    peak = np.nanmax(values)
    if peak <= 1:
        return values > 0.5
    half = 127 if peak <= 255 else 32767
    return values > (0 if peak <= half and len(np.unique(values)) <= _MOST_LABELS else min(half, peak / 2))


def resize_map(values: np.ndarray, size: tuple[int, int], nearest: bool = False) -> np.ndarray:
    """To (width, height): bilinear with half-pixel centres, or nearest for maps whose values must not mix."""
    if values.shape[::-1] == size:
        return values
    if nearest:
        return np.asarray(Image.fromarray(values).resize(size, Image.Resampling.NEAREST))
    return cv2.resize(values.astype(np.float32, copy=False), size, interpolation=cv2.INTER_LINEAR)


def check_picture_suffix(path: Path) -> None:
    if path.suffix.lower() not in {".png", ".jpg", ".jpeg"}:
        raise GlassdepthError(f"{path}: pictures are written as .png or .jpg")


def write_picture(path: Path, pixels: np.ndarray, pixel_aspect: float = 1.0, **notes: str) -> None:
    """Write RGB, 8-bit grey or 16-bit grey in the format of the suffix. PNG keeps the `notes`."""
    text = PngImagePlugin.PngInfo()
    for key, value in {"Software": SIGNATURE, **notes}.items():
        text.add_text(key, value)
    density: dict[str, Any] = {} if pixel_aspect == 1 else {"dpi": (300, round(300 * pixel_aspect))}
    with atomic_path(path) as partial:
        Image.fromarray(pixels).save(partial, pnginfo=text, compress_level=1, comment=SIGNATURE, quality=92, **density)


def write_npy(path: Path, values: np.ndarray) -> None:
    with atomic_path(path) as partial:
        np.save(partial, values.astype(np.float32, copy=False))


def write_depth_png(path: Path, depth_m: np.ndarray) -> None:
    """Millimetres. What lies beyond 65.534 m does not fit, and is written as unknown."""
    stored = cv2.multiply(depth_m, 1000, dtype=cv2.CV_16U)
    stored[stored == 65535] = 0
    write_picture(path, stored, quantity="depth_m", scale="0.001", offset="0")


def write_disparity_png(path: Path, disparity: np.ndarray, limits: tuple[float, float] | None = None) -> None:
    """Spread `limits`, or the map's own range, over all 16 bits; the value is stored × scale + offset."""
    offset, high = limits or (float(disparity.min()), float(disparity.max()))
    scale = (high - offset) / 65535 or 1.0
    stored = cv2.addWeighted(disparity, 1 / scale, disparity, 0, -offset / scale, dtype=cv2.CV_16U)
    write_picture(path, stored, quantity="disparity", scale=repr(scale), offset=repr(offset))


def write_exr(path: Path, values: np.ndarray, quantity: str) -> None:
    with naming_errors(path), atomic_path(path) as partial:
        # OpenEXR reports a folder that cannot be written without saying why.
        partial.touch()
        exr.write_map(partial, values, {"software": SIGNATURE, "quantity": quantity})
