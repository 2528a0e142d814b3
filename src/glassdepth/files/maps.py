"""Reading and writing maps of depth, disparity and masks."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image, ImageOps, PngImagePlugin

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files import exr
from glassdepth.files.atomic import atomic_path
from glassdepth.files.photos import check_size, open_image

Unit = Literal["m", "cm", "mm"]
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001}
MAP_SUFFIXES = {".png", ".npy", ".tif", ".tiff", ".exr"}
# In the header of every picture that we write, so that a later run can tell it from a photo.
SIGNATURE = "written by glassdepth"


def as_map(array: np.ndarray) -> np.ndarray:
    """Drop axes of length one down to H×W."""
    array = np.squeeze(array) if array.ndim > 2 else array
    if array.ndim != 2 or array.dtype.kind not in "buif":
        raise GlassdepthError(f"expected one number a pixel, but found {array.dtype} of shape {array.shape}")
    check_size(array.shape[1], array.shape[0])
    return array


def read_map(path: Path) -> np.ndarray:
    """An H×W array as stored, or as float32 in its true unit if it is a PNG that records its scale."""
    with naming_errors(path):
        if path.suffix.lower() == ".npy":
            return np.array(as_map(np.load(path, mmap_mode="r")))
        if path.suffix.lower() == ".exr":
            return exr.read_map(path, check_size)
        with open_image(path) as image:
            values = as_map(np.asarray(ImageOps.exif_transpose(image)))
            if image.info.get("Software") == SIGNATURE and "scale" in image.info:
                return (values * float(image.info["scale"]) + float(image.info["offset"])).astype(np.float32)
            return values


def to_metres(values: np.ndarray, unit: Unit | None = None) -> np.ndarray:
    """Float32 metres with 0 for unknown. Integers are millimetres and floats metres, unless `unit` says otherwise."""
    if values.dtype.itemsize == 1:
        raise GlassdepthError("8-bit values are a picture of depth, not depth; give 16-bit or float values")
    depth_m = values.astype(np.float32) * np.float32(
        METRES_PER_UNIT[unit or ("m" if values.dtype.kind == "f" else "mm")]
    )
    # Depth cameras write the largest 16-bit value for "out of range".
    known = np.isfinite(depth_m) & (depth_m > 0) & ((values != 65535) | (values.dtype.kind == "f"))
    return np.where(known, depth_m, np.float32(0))


def read_depth(path: Path, unit: Unit | None = None) -> np.ndarray:
    with naming_errors(path):
        return to_metres(read_map(path), unit)


def read_mask(path: Path) -> np.ndarray:
    """True above half of the mask's range, whether that is 0–1, 0–255 or 16-bit."""
    with naming_errors(path), open_image(path) as image:
        upright = ImageOps.exif_transpose(image)
        values = np.asarray(upright if upright.mode.startswith("I") else upright.convert("RGB"))
        values = values.max(2) if values.ndim == 3 else values
        return values > (0 if values.max() <= 1 else 127 if values.max() <= 255 else 32767)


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


def write_picture(path: Path, pixels: np.ndarray, **notes: str) -> None:
    """Write RGB, 8-bit grey or 16-bit grey in the format of the suffix. PNG keeps the `notes`."""
    text = PngImagePlugin.PngInfo()
    for key, value in {"Software": SIGNATURE, **notes}.items():
        text.add_text(key, value)
    with atomic_path(path) as partial:
        Image.fromarray(pixels).save(partial, pnginfo=text, compress_level=1, comment=SIGNATURE, quality=92)


def write_npy(path: Path, values: np.ndarray) -> None:
    with atomic_path(path) as partial:
        np.save(partial, values.astype(np.float32, copy=False))


def write_depth_png(path: Path, depth_m: np.ndarray) -> None:
    """Millimetres. What lies beyond 65.534 m does not fit, and is written as unknown."""
    millimetres = np.rint(depth_m * 1000)
    stored = np.where(millimetres < 65535, millimetres, 0).astype(np.uint16)
    write_picture(path, stored, quantity="depth_m", scale="0.001", offset="0")


def write_disparity_png(path: Path, disparity: np.ndarray) -> None:
    """Spread over all 16 bits; the value is stored × scale + offset."""
    offset = float(disparity.min())
    scale = (float(disparity.max()) - offset) / 65535 or 1.0
    stored = np.rint((disparity - offset) / scale).astype(np.uint16)
    write_picture(path, stored, quantity="disparity", scale=repr(scale), offset=repr(offset))


def write_exr(path: Path, values: np.ndarray, quantity: str) -> None:
    with naming_errors(path), atomic_path(path) as partial:
        # OpenEXR reports a folder that cannot be written without saying why.
        partial.touch()
        exr.write_map(partial, values, {"software": SIGNATURE, "quantity": quantity})
