"""Writing point clouds."""

from pathlib import Path

import numpy as np

from glassdepth.extras import needs_extra
from glassdepth.files.atomic import atomic_path
from glassdepth.geometry.clouds import PointCloud


def write_cloud(path: Path, cloud: PointCloud) -> None:
    """PLY keeps the camera's axes. GLB has glTF's: y up, looking along -z, with linear colours."""
    with needs_extra("clouds"):
        import trimesh

    points, colours = cloud.points_m, cloud.colours
    if path.suffix == ".glb":
        points, colours = points * (1, -1, -1), np.rint((colours / 255) ** 2.2 * 255).astype(np.uint8)
    with atomic_path(path) as partial:
        trimesh.PointCloud(points, colours).export(partial)
