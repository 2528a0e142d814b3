"""Prepared frames, as `render` and `hypersim` write them: `<scene>/<name>.frame.npz`.

Version 1 holds plain arrays. Version 2 packs them, with red and blue relative to green and the second layer relative to
the first, and may hold normals, classes of surface and that second layer.
"""

import json
import zipfile
import zlib
from dataclasses import astuple
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import DTypeLike

from glassdepth.datasets.packing import pack, unpack
from glassdepth.datasets.sample import Entry, Sample
from glassdepth.datasets.sheet import SHEET_FILE
from glassdepth.errors import GlassdepthError, check_version, first_line, naming_errors
from glassdepth.files.atomic import atomic_path, write_json
from glassdepth.geometry.camera import Camera

FORMAT_VERSION = 2
SUFFIX = ".frame.npz"
_SETTINGS_VERSION = 1
_DAMAGE = zipfile.BadZipFile, zlib.error, RuntimeError, LookupError, ValueError, EOFError, SyntaxError, TokenError


def frame_path(root: Path, scene: str, name: str) -> Path:
    return root / scene / f"{name}{SUFFIX}"


def claim_folder(root: Path, settings: dict[str, object]) -> None:
    """Record how a folder's frames are made. Resuming with other settings would silently mix two kinds."""
    path = root / "settings.json"
    if not path.exists():
        if (root / SHEET_FILE).exists():
            raise GlassdepthError(f"{root / SHEET_FILE}: is not ours and would be replaced; choose another --out")
        write_json(path, {"version": _SETTINGS_VERSION, **settings})
    with naming_errors(path):
        stored = json.loads(path.read_bytes())
        check_version(stored.pop("version", None), _SETTINGS_VERSION, path)
    for key in settings | stored:
        if stored.get(key) != settings.get(key):
            change = f"{key} was {stored.get(key, 'not recorded')} and is now {settings.get(key, 'not set')}"
            raise GlassdepthError(f"{root}: its frames were made with other settings ({change}); choose another --out")


def write_frame(path: Path, sample: Sample) -> None:
    """Colour is kept as float16 and normals to half a degree. The rest is exact."""
    depth_m, behind_m, sensor_m = sample.depth_m.astype(np.float32), sample.behind_m, sample.sensor_depth_m
    colour = sample.pixels().clip(0, np.finfo(np.float16).max).astype(np.float16)
    red, green, blue = _bits(colour).transpose(2, 0, 1)
    maps = {
        "colour": np.stack([red - green, green, blue - green]),
        "depth_m": depth_m,
        "sensor_depth_m": None if sensor_m is None else sensor_m.astype(np.float32),
        "normals": None if sample.normals is None else np.rint(127 * sample.normals).astype(np.int8).transpose(2, 0, 1),
        "behind_m": None if behind_m is None else _bits(behind_m.astype(np.float32)) - _bits(depth_m),
    }
    arrays: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "tom_mask": sample.tom_mask,
        "dark_mask": sample.dark_mask,
        "surface": sample.surface,
        "camera": sample.camera and astuple(sample.camera),
    }
    for name, values in maps.items():
        if values is not None:
            arrays[name], arrays[f"{name}_shift"] = pack(values)
    # NumPy's own level of compression takes several times as long, for a few percent.
    with atomic_path(path) as staged, zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array)


def read_frame(path: Path) -> Sample:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            version = arrays["version"].item()
            check_version(version, FORMAT_VERSION, path)
            return Sample(
                tom_mask=arrays.get("tom_mask"),
                camera=Camera(*arrays["camera"].tolist()) if "camera" in arrays else None,
                dark_mask=arrays.get("dark_mask"),
                surface=arrays.get("surface"),
                **(_plain_maps(arrays) if version == 1 else _packed_maps(arrays)),
            )
    except _DAMAGE as error:
        raise GlassdepthError(f"{path}: damaged frame ({first_line(error)}); delete it and prepare it again") from error


def _bits(values: np.ndarray) -> np.ndarray:
    return values.view(f"u{values.itemsize}")


def _plain_maps(arrays: NpzFile) -> dict[str, Any]:
    return {"colour": arrays["colour"], "depth_m": arrays["depth_m"], "sensor_depth_m": arrays.get("sensor_depth_m")}


def _packed_maps(arrays: NpzFile) -> dict[str, Any]:
    def stored(name: str, dtype: DTypeLike) -> np.ndarray:
        return unpack(arrays[name], arrays[f"{name}_shift"].item(), dtype)

    red, green, blue = stored("colour", np.uint16)
    maps = {
        "colour": np.dstack([red + green, green, blue + green]).view(np.float16),
        "depth_m": stored("depth_m", np.float32),
    }
    if "sensor_depth_m" in arrays:
        maps["sensor_depth_m"] = stored("sensor_depth_m", np.float32)
    if "behind_m" in arrays:
        maps["behind_m"] = (stored("behind_m", np.uint32) + _bits(maps["depth_m"])).view(np.float32)
    if "normals" in arrays:
        normals = stored("normals", np.int8).astype(np.float32)
        maps["normals"] = np.dstack(list(normals / np.sqrt(np.square(normals).sum(0)).clip(1)))
    return maps


def list_frames(root: Path) -> list[Entry]:
    return [
        Entry(
            path.relative_to(root).as_posix().removesuffix(SUFFIX), path.parent.name, partial(read_frame, path), (path,)
        )
        for path in sorted(root.rglob(f"[!.]*{SUFFIX}"))
    ]
