"""Which frames exist and each scene's camera. Both tables are in Hypersim's repository, not in its zips."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from glassdepth.choices import HypersimSplit
from glassdepth.datasets.hypersim.remote import download
from glassdepth.errors import naming_errors
from glassdepth.files.cache import cache_path
from glassdepth.files.text import read_text

_REPOSITORY = "https://raw.githubusercontent.com/apple/ml-hypersim/main"
_SPLITS = "evermotion_dataset/analysis/metadata_images_split_scene_v1.csv"
_CAMERAS = "contrib/mikeroberts3000/metadata_camera_parameters.csv"


@dataclass(frozen=True)
class FrameId:
    scene: str
    camera: str
    number: int

    @property
    def name(self) -> str:
        return f"{self.camera}-{self.number:04d}"

    def member(self, channel: str) -> str:
        """The channel's path in the scene's zip, and below the root of an unpacked copy."""
        render_pass = "geometry" if channel in {"depth_meters", "semantic"} else "final"
        return f"{self.scene}/images/scene_{self.camera}_{render_pass}_hdf5/frame.{self.number:04d}.{channel}.hdf5"


def _table(location: str, folder: Path | None) -> Path:
    """From a folder of both tables, from a clone of the repository, or downloaded once."""
    name = Path(location).name
    if folder:
        return folder / location if (folder / location).exists() else folder / name
    path = cache_path("hypersim", _REPOSITORY) / name
    if not path.exists():
        download(f"{_REPOSITORY}/{location}", path)
    return path


def public_frames(split: HypersimSplit, folder: Path | None) -> list[FrameId]:
    path = _table(_SPLITS, folder)
    with naming_errors(path):
        return [
            FrameId(row["scene_name"], row["camera_name"], int(row["frame_id"]))
            for row in csv.DictReader(io.StringIO(read_text(path)))
            if row["included_in_public_release"].lower() == "true" and split in {"all", row["split_partition_name"]}
        ]


def ray_matrices(folder: Path | None) -> dict[str, np.ndarray]:
    """Each scene's 3×3 matrix from (u, v, 1), with u and v in [-1, 1] and v up, to a ray."""
    path = _table(_CAMERAS, folder)
    with naming_errors(path):
        return {
            row["scene_name"]: np.array([[float(row[f"M_cam_from_uv_{i}{j}"]) for j in range(3)] for i in range(3)])
            for row in csv.DictReader(io.StringIO(read_text(path)))
        }
