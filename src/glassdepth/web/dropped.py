"""Tells what the files that were dropped together are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from glassdepth.errors import GlassdepthError
from glassdepth.files.discovery import is_recording
from glassdepth.files.pairing import may_be_depth
from glassdepth.files.video_reading import is_video

_CAMERA_SUFFIXES = {".json", ".yaml", ".yml"}


@dataclass(frozen=True)
class Dropped:
    photos: list[Path]
    depth: Path | None = None
    camera: Path | None = None


def _only(paths: Sequence[Path], kind: str) -> Path | None:
    if len(paths) > 1:
        raise GlassdepthError(f"{paths[0].name} and {paths[1].name} are both {kind}; drop one at a time")
    return paths[0] if paths else None


def sort_dropped(paths: Sequence[Path]) -> Dropped:
    for path in paths:
        if is_video(path) or is_recording(path):
            raise GlassdepthError(f"{path.name} holds many frames, and this page takes one; drop a still from it")
        if not path.stat().st_size:
            raise GlassdepthError(f"{path.name} is empty, or is a folder; drop the photo itself")
    cameras = [path for path in paths if path.suffix.lower() in _CAMERA_SUFFIXES]
    depths = [path for path in paths if path not in cameras and may_be_depth(path)]
    photos = [path for path in paths if path not in cameras + depths]
    return Dropped(photos, _only(depths, "depth maps"), _only(cameras, "camera files"))
