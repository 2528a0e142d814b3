"""The one loader of photos: whatever the file, out comes upright 8-bit sRGB."""

import io
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files import exr

PhotoSource = str | os.PathLike[str] | Image.Image | np.ndarray

MAX_PIXELS = 300_000_000
MAX_ASPECT = 30
RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"}
PHOTO_SUFFIXES = RAW_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".jp2", ".exr", ".hdr"),
}


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray
    """H×W×3 uint8. Smaller than `size` if the reader was told that less would do."""
    size: tuple[int, int]
    """Upright width and height."""
    focal_35mm: float | None = None


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise GlassdepthError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise GlassdepthError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise GlassdepthError(f"{width}×{height} is over the aspect ratio limit of {MAX_ASPECT}:1")


def open_image(path: Path) -> Image.Image:
    """Open without decoding, having checked the size."""
    pillow_heif.register_heif_opener()
    # Pillow's own limit would refuse a 200-megapixel phone photo. It is only ever raised, as other code shares it.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    try:
        image = Image.open(path)
    except Image.DecompressionBombError as error:
        raise GlassdepthError(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels") from error
    except UnidentifiedImageError as error:
        raise GlassdepthError(
            "not an image of a known format" if path.stat().st_size else "the file is empty"
        ) from error
    check_size(*image.size)
    return image


def read_photo(source: PhotoSource, enough_px: int | None = None) -> Photo:
    """Read a file, a PIL image or an RGB array. With `enough_px`, the shorter side may be cut to no less than that."""
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        check_size(*source.size)
        return _from_image(source, None)
    path = Path(source)
    with naming_errors(path):
        suffix = path.suffix.lower()
        if path.is_dir():
            raise GlassdepthError("is a folder; use predict_all() for those")
        if suffix in RAW_SUFFIXES:
            raise GlassdepthError("camera raw is not read; export it as JPEG or 16-bit TIFF first")
        if suffix == ".exr":
            return _from_radiance(exr.read_colour(path, check_size))
        if suffix == ".hdr":
            radiance = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
            if radiance is None:
                raise GlassdepthError("not a whole Radiance HDR file")
            return _from_radiance(radiance)
        with open_image(path) as image:
            return _from_image(image, enough_px)


def _from_image(image: Image.Image, enough_px: int | None) -> Photo:
    exif = image.getexif()
    focal_35mm = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    long_side, short_side = max(image.size), min(image.size)
    if enough_px:
        image.draft(None, (enough_px, enough_px))
    profile = image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    size = (long_side, short_side) if image.width >= image.height else (short_side, long_side)
    if image.mode == "F" or image.mode.startswith("I"):
        return _from_array(np.asarray(image, np.float32 if image.mode == "F" else np.uint16), linear=image.mode == "F")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    if image.mode not in {"RGB", "CMYK", "L"}:
        image = image.convert("RGB")
    if enough_px and min(image.size) >= 2 * enough_px:
        image = image.reduce(min(image.size) // enough_px)
    if profile:
        # Viewers show a photo whose profile is damaged or meant for another mode as if it had none.
        with suppress(ImageCms.PyCMSError):
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
    return Photo(np.asarray(image.convert("RGB")), size, float(focal_35mm) if focal_35mm else None)


def _from_array(array: np.ndarray, linear: bool = False) -> Photo:
    array = array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in {3, 4}):
        raise GlassdepthError(f"an image array must be H×W, H×W×3 (RGB) or H×W×4, not {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if linear:
        return _from_radiance(np.dstack([array] * 3))
    if array.dtype.kind == "f":
        if not (array.min() >= 0 and array.max() <= 1.001):
            raise GlassdepthError("a float image must lie in [0, 1]; divide 8-bit values by 255, or tone-map HDR first")
        array = np.rint(array.clip(0, 1) * 255).astype(np.uint8)
    elif array.dtype == np.uint16:
        # Machine-vision cameras store 10, 12 or 14 bits in 16.
        bits = next(bits for bits in (8, 10, 12, 14, 16) if array.max() < 2**bits)
        array = (array >> (bits - 8)).astype(np.uint8)
    elif array.dtype != np.uint8:
        raise GlassdepthError(f"an image array must be uint8, uint16 or float, not {array.dtype}")
    if array.shape[2:] == (3,):
        # Cameras reuse their buffers.
        return Photo(array.copy(), (array.shape[1], array.shape[0]))
    return _from_image(Image.fromarray(array), None)


def _from_radiance(radiance: np.ndarray) -> Photo:
    check_size(radiance.shape[1], radiance.shape[0])
    return _from_array(expose(radiance))


def expose(radiance: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """H×W×3 linear radiance as uint8, by eq. 1 at the fixed percentile."""
    import torch

    from glassdepth.method.tone_mapping import tone_map

    batch = torch.from_numpy(radiance.astype(np.float32)).permute(2, 0, 1)[None]
    mapped = tone_map(batch, valid=None if valid is None else torch.from_numpy(valid)[None])
    return (mapped[0] * 255).round().byte().permute(1, 2, 0).contiguous().numpy()
