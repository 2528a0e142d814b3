"""From one frame's HDF5 channels to a sample."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from glassdepth.datasets.sample import Sample

_BRIGHTNESS = np.array([0.3, 0.59, 0.11], np.float32)
_WINDOW, _MIRROR = 9, 19
# NYU40 classes that are dark or shiny without being ToM: television, lamp, sink and picture.
_LOOK_ALIKES = (25, 35, 34, 11)


class BadFrameError(Exception):
    """A frame that cannot be trained on. The message is the reason under which it is counted."""


@dataclass(frozen=True)
class MaskRule:
    threshold: float = 0.01
    """§3.2: ToM is where diffuse reflectance is below this. The paper gives no value."""
    refine: bool = True

    @property
    def channels(self) -> tuple[str, ...]:
        return "color", "depth_meters", "diffuse_reflectance", *(("residual", "semantic") if self.refine else ())


def depth_per_distance(ray_matrix: np.ndarray, height: int, width: int) -> np.ndarray:
    """The H×W factor from distance along a ray to depth along the image plane's normal.

    Many of Hypersim's cameras are tilt-shifted, so one focal length for all would bend planes by up to 63%.
    """
    u, v = np.meshgrid((2 * np.arange(width) + 1) / width - 1, 1 - (2 * np.arange(height) + 1) / height)
    rays = np.dstack([u, v, np.ones_like(u)]) @ ray_matrix.T
    normal = np.cross(ray_matrix[:, 0], ray_matrix[:, 1])
    return (abs(normal @ ray_matrix[:, 2]) / np.linalg.norm(normal) / np.linalg.norm(rays, axis=2)).astype(np.float32)


def _refined(dark: np.ndarray, channels: Mapping[str, np.ndarray]) -> np.ndarray:
    """Black paint has no reflectance either, but what is seen on glass and mirrors is all in the residual."""
    indirect = channels["residual"] @ _BRIGHTNESS > 0.8 * (channels["color"] @ _BRIGHTNESS)
    labels = channels["semantic"]
    named = np.isin(labels, (_WINDOW, _MIRROR))
    return (dark & indirect & ~np.isin(labels, _LOOK_ALIKES)) | (named & (dark | indirect))


def to_sample(channels: Mapping[str, np.ndarray], depth_factor: np.ndarray, rule: MaskRule) -> Sample:
    """`channels` are float32. Pixels whose colour or depth is not finite become unknown."""
    colour, depth_m = channels["color"], channels["depth_meters"] * depth_factor
    known = np.isfinite(depth_m) & (depth_m > 0) & np.isfinite(colour).all(2)
    if known.mean() < 0.5:
        raise BadFrameError("depth mostly unknown")
    colour = np.nan_to_num(colour, posinf=0, neginf=0)
    if np.percentile((colour @ _BRIGHTNESS)[known], 90) < 1e-4:
        raise BadFrameError("black")
    if np.ptp(depth_m[known]) < 0.1:
        raise BadFrameError("camera inside an object")
    depth_m = np.where(known, depth_m, np.float32(0))
    with np.errstate(invalid="ignore"):
        dark = known & (channels["diffuse_reflectance"] @ _BRIGHTNESS < rule.threshold)
        if not rule.refine:
            return Sample(colour, depth_m, dark)
        return Sample(colour, depth_m, known & _refined(dark, channels), dark_mask=dark)
