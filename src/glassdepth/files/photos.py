"""The one loader of photos: whatever the file, out comes upright 8-bit sRGB."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files import exr
from glassdepth.files.arrays import Source, as_array, is_path, is_tensor
from glassdepth.files.bars import Box, picture_box
from glassdepth.files.images import check_size, is_animated, is_deep_grey, open_image
from glassdepth.files.signature import SIGNATURE
from glassdepth.geometry.camera import Camera
from glassdepth.notices import announce

RAW_SUFFIXES = {".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"}
PHOTO_SUFFIXES = RAW_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".avif", ".heic", ".heif", ".hif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".jp2", ".exr", ".hdr"),
}
_PROJECTION = re.compile(rb"ProjectionType\W+(?!rectilinear|perspective)([a-z-]{4,30})", re.IGNORECASE)


@dataclass(frozen=True)
class Photo:
    pixels: np.ndarray
    """H×W×3 uint8. Smaller than `size` if the reader was told that less would do."""
    size: tuple[int, int]
    """Upright width and height."""
    focal_35mm: float | None = None
    opaque: np.ndarray | None = None
    """H×W bool, if the file marks some pixels as holding nothing."""
    box: Box | None = None
    """Where in `pixels` the picture is, if there are bars around it."""
    pixel_aspect: float = 1.0
    """A pixel's width over its height, as it is shown."""
    projection: str | None = None
    """Set if the file says that it is no pinhole camera's view."""

    def scene(self, size: tuple[int, int]) -> np.ndarray | None:
        """Which pixels show the scene, at (width, height). None if all do."""
        if self.opaque is None and self.box is None:
            return None
        box, shown = self.box or np.s_[:, :], np.zeros(self.pixels.shape[:2], np.uint8)
        shown[box] = 1 if self.opaque is None else self.opaque[box]
        return cv2.resize(shown, size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)

    def centred_camera(self, focal: float) -> Camera:
        """From a focal length in shorter sides of the picture, as it is shown and without its bars."""
        rows, columns = self.box or (slice(0, self.pixels.shape[0]), slice(0, self.pixels.shape[1]))
        left, right = (end * self.size[0] / self.pixels.shape[1] for end in (columns.start, columns.stop))
        top, bottom = (end * self.size[1] / self.pixels.shape[0] for end in (rows.start, rows.stop))
        focal_px = focal * min((right - left) * self.pixel_aspect, bottom - top)
        return Camera(focal_px / self.pixel_aspect, focal_px, (left + right - 1) / 2, (top + bottom - 1) / 2)

    def check_pinhole(self) -> None:
        if self.projection:
            raise GlassdepthError(
                f"the file says that its projection is {self.projection}, and metres need a pinhole camera's view; "
                "cut ordinary views out of it first"
            )


def read_photo(source: Source, enough_px: int | None = None) -> Photo:
    """From a file, a PIL image, or an RGB array or tensor. The shorter side may be cut to no less than `enough_px`."""
    if is_path(source):
        with naming_errors(source):
            photo = _from_file(Path(source), enough_px)
    elif isinstance(source, Image.Image):
        check_size(*source.size)
        with naming_errors("the image"):
            photo = _from_image(source.copy() if source.getexif() else source, None, source.getexif())
    else:
        photo = _from_array(_channels_last(as_array(source, "a photo"), is_tensor(source)))
    return replace(photo, box=picture_box(photo.pixels))


def _from_file(path: Path, enough_px: int | None) -> Photo:
    suffix = path.suffix.lower()
    if path.is_dir():
        raise GlassdepthError("is a folder; use predict_all() for those")
    if suffix in RAW_SUFFIXES:
        raise GlassdepthError("camera raw is not read; export it as JPEG or 16-bit TIFF first")
    if suffix == ".exr":
        layers = exr.read_layers(path)
        photo = _from_radiance(*exr.colour_of(layers))
        return replace(photo, pixel_aspect=layers.pixel_aspect, projection="panoramic" if layers.is_panorama else None)
    if suffix == ".hdr":
        radiance = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
        if radiance is None:
            raise GlassdepthError("not a whole Radiance HDR file")
        return _from_radiance(radiance)
    with open_image(path) as image:
        if is_animated(image):
            announce(f"{path} is animated; only its first frame is used as a photo")
        return _from_image(image, enough_px, image.getexif())


def _pixel_aspect(image: Image.Image, is_turned: bool) -> float:
    """Densities that differ by little are rounding, and those that differ by much are junk."""
    across, down = image.info.get("aspect") or image.info.get("jfif_density") or image.info.get("dpi") or (1, 1)
    aspect = float(down / across) if across > 0 and down > 0 else 1.0
    return aspect ** (-1 if is_turned else 1) if 0.02 < abs(np.log(aspect)) < np.log(2.5) else 1.0


def _from_image(image: Image.Image, enough_px: int | None, exif: Image.Exif) -> Photo:
    focal_35mm = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.FocalLengthIn35mmFilm)
    aspect = _pixel_aspect(image, exif.get(ExifTags.Base.Orientation) in {5, 6, 7, 8})
    projection = _PROJECTION.search(image.info.get("xmp") or b"")
    long_side, short_side, profile = max(image.size), min(image.size), image.info.get("icc_profile")
    if enough_px:
        image.draft(None, (enough_px, enough_px))
    ImageOps.exif_transpose(image, in_place=True)
    size = (long_side, short_side) if image.width >= image.height else (short_side, long_side)
    pixels, opaque = (_from_deep_grey(image), None) if is_deep_grey(image) else _as_srgb(image, enough_px, profile)
    focal_35mm = float(focal_35mm) if focal_35mm else None
    return Photo(pixels, size, focal_35mm, opaque, None, aspect, projection[1].decode() if projection else None)


def _as_srgb(image: Image.Image, enough_px: int | None, profile: bytes | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The pixels, laid over white, and which of them are opaque."""
    alpha = None
    if image.has_transparency_data:
        image = image if image.mode == "RGBA" else image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in {"RGB", "CMYK", "L"}:
        image = image.convert("RGB")
    if enough_px and (factor := min(image.size) // enough_px) >= 2:
        image, alpha = image.reduce(factor), alpha and alpha.reduce(factor)
    if profile:
        # Viewers show a photo whose profile is damaged or meant for another mode as if it had none.
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    image, levels = image if image.mode == "RGB" else image.convert("RGB"), np.asarray(alpha or 255)
    # Frame buffers leave a fourth channel that is padding, or some data other than coverage.
    if alpha is None or levels.min() == 255 or levels.max() < 128:
        return np.asarray(image), None
    pixels = np.asarray(Image.composite(image, Image.new("RGB", image.size, "white"), alpha))
    return pixels, None if levels.min() >= 128 else levels >= 128


def _from_deep_grey(image: Image.Image) -> np.ndarray:
    values = np.nan_to_num(np.asarray(image), posinf=0, neginf=0)
    sampled = values[::2, ::2]
    readings = sampled[sampled > 0]
    # A photo's shadows fade into black. A depth map has holes at 0, and then nothing up to its nearest reading.
    has_holes = 0 < len(readings) < 0.999 * sampled.size and np.percentile(readings, 0.1) > np.median(readings) / 8
    if has_holes or image.info.get("Software") == SIGNATURE:
        raise GlassdepthError("is a depth map, not a photo; if it is a photo after all, save it with 8 bits")
    if image.mode == "F":
        return _from_radiance(np.dstack([values] * 3)).pixels
    return np.dstack([_as_8_bits(values.clip(0))] * 3)


def _as_8_bits(levels: np.ndarray) -> np.ndarray:
    """Machine-vision cameras store 10, 12 or 14 bits in 16. A few hot pixels do not count."""
    peak = np.percentile(levels[::2, ::2], 99.9)
    bits = next(bits for bits in range(8, 34, 2) if peak < 2**bits)
    return (levels >> (bits - 8)).clip(max=255).astype(np.uint8)


def _channels_last(array: np.ndarray, may_lead: bool) -> np.ndarray:
    array = array[0] if array.ndim == 4 and len(array) == 1 else array
    if may_lead and array.ndim == 3 and len(array) in {1, 3, 4} and array.shape[2] > 4:
        array = array.transpose(1, 2, 0)
    return array[..., 0] if array.ndim == 3 and array.shape[2] == 1 else array


def _from_array(array: np.ndarray) -> Photo:
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in {3, 4}):
        raise GlassdepthError(f"an image array must be H×W, H×W×3 (RGB) or H×W×4, not {array.shape}")
    check_size(array.shape[1], array.shape[0])
    if array.dtype.kind == "f":
        if not (array.min() >= 0 and array.max() <= 1.001):
            raise GlassdepthError("a float image must lie in [0, 1]; divide 8-bit values by 255, or tone-map HDR first")
        array = np.rint(array.clip(0, 1) * 255).astype(np.uint8)
    elif array.dtype == np.uint16:
        has_alpha = array.shape[2:] == (4,)
        array = np.dstack([*map(_as_8_bits, np.dsplit(array, [3]))]) if has_alpha else _as_8_bits(array)
    elif array.dtype != np.uint8:
        raise GlassdepthError(f"an image array must be uint8, uint16 or float, not {array.dtype}")
    # Cameras reuse their buffers.
    pixels, opaque = (array.copy(), None) if array.shape[2:] == (3,) else _as_srgb(Image.fromarray(array), None, None)
    return Photo(pixels, (array.shape[1], array.shape[0]), opaque=opaque)


def _from_radiance(radiance: np.ndarray, alpha: np.ndarray | None = None) -> Photo:
    check_size(radiance.shape[1], radiance.shape[0])
    # Exposing for an empty background, or in units of a faint light, would give a black picture.
    brightest = radiance.max(2)
    lit = np.isfinite(brightest) & (brightest > 0)
    if not lit.any():
        raise GlassdepthError("holds no light: every pixel is zero or not a number")
    pixels = expose(radiance / np.median(brightest[lit]), lit)
    coverage = np.where(np.isnan(brightest), 0, np.nan_to_num(1 if alpha is None else alpha).clip(0, 1))
    return _from_array(np.dstack([pixels, np.rint(coverage * 255).astype(np.uint8)]))


def expose(radiance: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """H×W×3 linear radiance as uint8, by eq. 1 at the fixed percentile."""
    import torch

    from glassdepth.method.tone_mapping import tone_map

    batch = torch.from_numpy(radiance.astype(np.float32)).permute(2, 0, 1)[None]
    mapped = tone_map(batch, valid=None if valid is None else torch.from_numpy(valid)[None])
    return (mapped[0] * 255).round().byte().permute(1, 2, 0).contiguous().numpy()
