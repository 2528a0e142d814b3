"""The plain folder format: `rgb/` and `depth/`, and optionally `mask/`, `depth_sensor/` and `camera.json`."""

from functools import partial
from pathlib import Path

from glassdepth.datasets.frames import list_frames
from glassdepth.datasets.sample import Entry, Sample
from glassdepth.errors import GlassdepthError
from glassdepth.files.discovery import files_by_stem, only_file
from glassdepth.files.maps import MAP_SUFFIXES, read_depth, read_mask
from glassdepth.files.photos import PHOTO_SUFFIXES, read_photo
from glassdepth.files.settings import read_camera
from glassdepth.geometry.camera import Camera

_PARTS = {"rgb": PHOTO_SUFFIXES, "depth": MAP_SUFFIXES, "mask": PHOTO_SUFFIXES, "depth_sensor": MAP_SUFFIXES}


def _load(paths: dict[str, Path], camera: Camera | None) -> Sample:
    colour = read_photo(paths["rgb"]).pixels
    maps = {part: (read_mask if part == "mask" else read_depth)(path) for part, path in paths.items() if part != "rgb"}
    for part, values in maps.items():
        if values.shape != colour.shape[:2]:
            sizes = ["×".join(map(str, array.shape[1::-1])) for array in (values, colour)]
            raise GlassdepthError(f"{paths[part]}: is {sizes[0]}, but its photo is {sizes[1]}")
    return Sample(colour, maps["depth"], maps.get("mask"), camera, maps.get("depth_sensor"))


def list_samples(root: Path) -> list[Entry]:
    """The samples of a folder in this format, or of prepared frames. A subfolder of `rgb/` is one scene."""
    if not (root / "rgb").is_dir():
        if entries := list_frames(root):
            return entries
        raise GlassdepthError(f"{root}: holds neither rgb/ and depth/ nor frames from `render` or `hypersim`")
    parts = [part for part in _PARTS if part == "depth" or (root / part).is_dir()]
    found = {part: files_by_stem(root / part, _PARTS[part]) for part in parts}
    if not found["rgb"]:
        raise GlassdepthError(f"{root / 'rgb'}: no photos in this folder")
    camera = read_camera(root / "camera.json") if (root / "camera.json").exists() else None
    entries = []
    for name in found["rgb"]:
        paths = {part: only_file(found[part], name, root / part) for part in parts}
        entries.append(Entry(name, name.split("/")[0], partial(_load, paths, camera), tuple(paths.values())))
    return entries
