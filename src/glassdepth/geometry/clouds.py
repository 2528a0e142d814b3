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


def point_cloud(depth_m: np.ndarray, pixels: np.ndarray, camera: Camera) -> PointCloud:
    """One point for each pixel of known depth that is not on a streak."""
    keep = depth_m > 0
    log_depth = np.log(np.where(keep, depth_m, np.nan))
    for axis, focal_px in enumerate((camera.fy, camera.fx)):
        steep = np.abs(np.diff(log_depth, axis=axis)) * focal_px > 1 / np.tan(np.radians(_GRAZING_DEG))
        before, after = (np.insert(steep, index, False, axis) for index in (0, steep.shape[axis]))
        keep &= ~before & ~after
    return PointCloud(camera.rays(depth_m.shape[1], depth_m.shape[0])[keep] * depth_m[keep, None], pixels[keep])
