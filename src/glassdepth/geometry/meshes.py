"""Textured meshes from depth maps."""

from dataclasses import dataclass

import numpy as np

from glassdepth.geometry.camera import Camera
from glassdepth.geometry.clouds import streaks


@dataclass(frozen=True)
class Mesh:
    vertices_m: np.ndarray
    """N×3 float32, with x right, y down and z forward."""
    faces: np.ndarray
    """M×3 indices, anticlockwise as the camera sees them."""
    uv: np.ndarray
    """N×2 places in `texture`, from (0, 0) at its top left corner to (1, 1)."""
    texture: np.ndarray
    """H×W×3 uint8."""


def grid_mesh(depth_m: np.ndarray, texture: np.ndarray, camera: Camera) -> Mesh:
    """Two triangles between each four pixels, but for those that have an unknown corner or span a depth edge."""
    height, width = depth_m.shape
    index, known = np.arange(depth_m.size).reshape(height, width), depth_m > 0
    down, across = streaks(depth_m, camera)
    top_left, top_right, low_left, low_right = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[1:, 1:]
    halves = (
        ((top_left, low_left, top_right), ~down[:, :-1] & ~across[:-1]),
        ((top_right, low_left, low_right), ~down[:, 1:] & ~across[1:]),
    )
    faces = np.concatenate(
        [
            np.dstack([index[corner] for corner in triangle])[np.all([whole, *(known[one] for one in triangle)], 0)]
            for triangle, whole in halves
        ]
    )
    used, faces = np.unique(faces, return_inverse=True)
    rows, columns = np.divmod(used, width)
    uv = np.column_stack([(columns + 0.5) / width, (rows + 0.5) / height]).astype(np.float32)
    return Mesh(
        camera.rays(width, height)[rows, columns] * depth_m[rows, columns, None], faces.reshape(-1, 3), uv, texture
    )
