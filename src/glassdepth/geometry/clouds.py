"""Point clouds from depth maps."""

from dataclasses import dataclass

import numpy as np

from glassdepth.geometry.camera import Camera

# A surface seen within this angle of edge-on is taken for the smear between a near thing and what is behind it.
_GRAZING_DEG = 5.0


@dataclass(frozen=True)
class PointCloud:
    points_m: np.ndarray
    """N×3 float32, with x right, y down and z forward."""
    colours: np.ndarray
    """N×3 uint8."""
    normals: np.ndarray | None = None
    """N×3 float32 unit vectors."""


def unit_vectors(vectors: np.ndarray) -> np.ndarray:
    """Scales them in place, in parts that stay in the CPU's cache."""
    for part in np.array_split(vectors, vectors.size // 2**17 + 1):
        part /= np.sqrt(np.square(part) @ np.ones((3, 3), part.dtype)).clip(1e-12)
    return vectors


def streaks(depth_m: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Which steps to the pixel below, and to the one on the right, are too steep to be a surface."""
    log_depth = np.log(np.where(depth_m > 0, depth_m, np.nan))
    down, across = (
        np.abs(np.diff(log_depth, axis=axis)) * focal_px > 1 / np.tan(np.radians(_GRAZING_DEG))
        for axis, focal_px in enumerate((camera.fy, camera.fx))
    )
    return down, across


def point_cloud(
    depth_m: np.ndarray, pixels: np.ndarray, camera: Camera, normals: np.ndarray | None = None
) -> PointCloud:
    """One point for each pixel of known depth that is not on a streak."""
    keep = depth_m > 0
    for axis, steep in enumerate(streaks(depth_m, camera)):
        before, after = (np.insert(steep, index, False, axis) for index in (0, steep.shape[axis]))
        keep &= ~before & ~after

    def kept(values: np.ndarray) -> np.ndarray:
        return values.reshape(keep.size, -1).compress(keep.ravel(), 0)

    points_m = kept(camera.rays(depth_m.shape[1], depth_m.shape[0]))
    points_m *= kept(depth_m)
    return PointCloud(points_m, kept(pixels), None if normals is None else unit_vectors(kept(normals)))
