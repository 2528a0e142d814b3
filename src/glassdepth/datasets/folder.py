"""The plain folder format: `rgb/` and `depth/`, and optionally `mask/`, `depth_sensor/` and `camera.json`."""

from functools import partial
from pathlib import Path

from glassdepth.datasets.frames import list_frames
from glassdepth.datasets.sample import Entry, Sample
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.cameras import StatedCamera, read_camera, read_cameras
from glassdepth.files.discovery import files_by_stem, visible_files
from glassdepth.files.images import check_same_view
from glassdepth.files.maps import MAP_SUFFIXES, load_depth, read_depth, read_mask, resize_map
from glassdepth.files.pairing import Partners
from glassdepth.files.photos import PHOTO_SUFFIXES, read_photo
from glassdepth.files.units import Unit, assumption
from glassdepth.notices import announce

_PARTS = {"rgb": PHOTO_SUFFIXES, "depth": MAP_SUFFIXES, "mask": PHOTO_SUFFIXES, "depth_sensor": MAP_SUFFIXES}
_CAMERA_FILES = ("camera.json", "camera.yaml", "camera.yml")
_EACH_CAMERA_FILE = "cameras.json"


def _load(paths: dict[str, Path], camera: StatedCamera | None, unit: Unit | None) -> Sample:
    """The maps take the size of the true depth, which may be another than the photo's."""
    photo, maps = read_photo(paths["rgb"]), {}
    for part, path in list(paths.items())[1:]:
        maps[part] = read_mask(path) if part == "mask" else read_depth(path, unit)
        with naming_errors(path):
            check_same_view("map", maps[part].shape, photo.size)
    size = maps["depth"].shape[1], maps["depth"].shape[0]
    maps = {part: resize_map(values, size, nearest=True) for part, values in maps.items()}
    depth_m = maps["depth"] if photo.opaque is None else maps["depth"] * resize_map(photo.opaque, size, nearest=True)
    with naming_errors(paths["rgb"]):
        pinhole = camera.for_photo(photo.size) if camera else None
    return Sample(photo.pixels, depth_m, maps.get("mask"), pinhole, maps.get("depth_sensor"))


def list_samples(root: Path, unit: Unit | None = None) -> list[Entry]:
    """The samples of a folder in this format, or of prepared frames. A subfolder of `rgb/` is one scene.

    Without a `unit`, the `depth_scale` in the folder's camera file is taken.
    """
    if not (root / "rgb").is_dir():
        if entries := list_frames(root):
            return entries
        raise GlassdepthError(f"{root}: holds neither rgb/ and depth/ nor frames from `render` or `hypersim`")
    parts = [part for part in _PARTS if part == "depth" or (root / part).is_dir()]
    partners = {part: Partners(root / part, visible_files(root / part, _PARTS[part])) for part in parts}
    pairs = {
        name: {part: partners[part].of(name) for part in parts} for name in files_by_stem(root / "rgb", PHOTO_SUFFIXES)
    }
    if not pairs:
        raise GlassdepthError(f"{root / 'rgb'}: no photos in this folder")
    camera = next((read_camera(root / name) for name in _CAMERA_FILES if (root / name).exists()), None)
    cameras = read_cameras(root / _EACH_CAMERA_FILE) if (root / _EACH_CAMERA_FILE).exists() else {}
    unit = unit or (camera.depth_scale if camera else None)
    if (first := load_depth(next(iter(pairs.values()))["depth"], unit)).assumed_unit:
        announce(f"{root}: {assumption(first.assumed_unit, first.metres)}")
    return [
        Entry(name, name.split("/")[0], partial(_load, paths, cameras.get(name, camera), unit), tuple(paths.values()))
        for name, paths in pairs.items()
    ]
