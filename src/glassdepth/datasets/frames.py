"""Prepared frames, as `render` and `hypersim` write them: `<scene>/<name>.frame.npz`."""

import json
import zipfile
from dataclasses import astuple
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np

from glassdepth.datasets.sample import Entry, Sample
from glassdepth.errors import GlassdepthError, check_version, first_line, naming_errors
from glassdepth.files.atomic import atomic_path, write_json
from glassdepth.geometry.camera import Camera

FORMAT_VERSION = 1
SUFFIX = ".frame.npz"


def frame_path(root: Path, scene: str, name: str) -> Path:
    return root / scene / f"{name}{SUFFIX}"


def claim_folder(root: Path, settings: dict[str, object]) -> None:
    """Record how a folder's frames are made. Resuming with other settings would silently mix two kinds."""
    path = root / "settings.json"
    if not path.exists():
        write_json(path, {"version": FORMAT_VERSION, **settings})
    with naming_errors(path):
        stored = json.loads(path.read_bytes())
        check_version(stored.pop("version", None), FORMAT_VERSION, path)
    if stored != settings:
        raise GlassdepthError(f"{root}: its frames were made with other settings ({stored}); choose another --out")


def write_frame(path: Path, sample: Sample) -> None:
    arrays = {
        "version": FORMAT_VERSION,
        "colour": sample.pixels().clip(0, np.finfo(np.float16).max).astype(np.float16),
        "depth_m": sample.depth_m.astype(np.float32),
        "tom_mask": sample.tom_mask,
        "sensor_depth_m": sample.sensor_depth_m,
        "camera": sample.camera and astuple(sample.camera),
    }
    with atomic_path(path) as partial_path:
        np.savez(partial_path, **{name: array for name, array in arrays.items() if array is not None})  # type: ignore[arg-type]


def read_frame(path: Path) -> Sample:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            check_version(arrays["version"].item(), FORMAT_VERSION, path)
            camera = Camera(*arrays["camera"].tolist()) if "camera" in arrays else None
            return Sample(
                arrays["colour"], arrays["depth_m"], arrays.get("tom_mask"), camera, arrays.get("sensor_depth_m")
            )
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, SyntaxError, TokenError) as error:
        raise GlassdepthError(f"{path}: damaged frame ({first_line(error)}); delete it and prepare it again") from error


def list_frames(root: Path) -> list[Entry]:
    return [
        Entry(
            path.relative_to(root).as_posix().removesuffix(SUFFIX), path.parent.name, partial(read_frame, path), (path,)
        )
        for path in sorted(root.rglob(f"[!.]*{SUFFIX}"))
    ]
