"""Opening pictures of any kind, within the limits on their size."""

import threading
import warnings
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

import pillow_heif
from PIL import Image, UnidentifiedImageError

from glassdepth.errors import GlassdepthError

MAX_PIXELS = 300_000_000
MAX_ASPECT = 30
_LARGE_PIXELS = 60_000_000
_large_picture = threading.RLock()


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise GlassdepthError("the image has no pixels")
    if width * height > MAX_PIXELS:
        raise GlassdepthError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if max(width, height) > MAX_ASPECT * min(width, height):
        raise GlassdepthError(f"{width}×{height} is over the aspect ratio limit of {MAX_ASPECT}:1")


def check_same_view(what: str, shape: tuple[int, ...], photo_size: tuple[int, int]) -> None:
    """A map may have another resolution than its photo, but not another shape."""
    width, height = photo_size
    if abs(shape[1] / shape[0] * height / width - 1) > 0.01:
        raise GlassdepthError(
            f"the {what} is {shape[1]}×{shape[0]} and the photo {width}×{height}: the aspect ratios must match"
        )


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


def is_deep_grey(image: Image.Image) -> bool:
    """One channel of more than 8 bits, as depth maps and machine-vision cameras have."""
    return image.mode == "F" or image.mode.startswith("I")


def is_animated(image: Image.Image) -> bool:
    """The further pictures in other formats are previews, pages or gain maps."""
    return image.format in {"GIF", "WEBP", "PNG", "AVIF"} and getattr(image, "is_animated", False)


def room_for(path: Path) -> AbstractContextManager[object]:
    """Lets only one very large picture be worked on at a time: each map of it takes gigabytes."""
    # What is wrong with a file is said by whoever reads it.
    with suppress(Exception), open_image(path) as image:
        return _large_picture if image.width * image.height > _LARGE_PIXELS else nullcontext()
    return _large_picture if path.is_file() and path.stat().st_size > _LARGE_PIXELS else nullcontext()
