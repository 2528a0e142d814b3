"""Pinhole cameras. Axes are x right, y down and z forward; the top-left pixel's centre is (0, 0)."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

TYPICAL_FOCAL_35MM = 28.0


@dataclass(frozen=True)
class Camera:
    """Focal lengths and principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_field_of_view(cls, horizontal_deg: float, width: int, height: int, pixel_aspect: float = 1) -> Camera:
        focal_px = float(width / 2 / np.tan(np.radians(horizontal_deg) / 2))
        return cls(focal_px, focal_px * pixel_aspect, (width - 1) / 2, (height - 1) / 2)

    def field_of_view(self, width: int) -> float:
        """Horizontal, in degrees."""
        return float(np.degrees(2 * np.arctan(width / 2 / self.fx)))

    def rays(self, width: int, height: int) -> np.ndarray:
        """H×W×3 directions with z = 1, so that a pixel's point is its ray times its depth."""
        rays = np.ones((height, width, 3), np.float32)
        rays[..., 0] = (np.arange(width) - self.cx) / self.fx
        rays[..., 1] = (np.arange(height)[:, None] - self.cy) / self.fy
        return rays

    @classmethod
    def assumed(cls, width: int, height: int, focal_35mm: float | None = None, pixel_aspect: float = 1) -> Camera:
        """From a 35 mm equivalent focal length, which is defined by the diagonal, or as a typical one."""
        focal_px = (focal_35mm or TYPICAL_FOCAL_35MM) * float(np.hypot(width * pixel_aspect, height) / np.hypot(36, 24))
        return cls(focal_px / pixel_aspect, focal_px, (width - 1) / 2, (height - 1) / 2)

    def scaled(self, factor: float) -> Self:
        """The same camera for an image resized by `factor`."""
        cx, cy = ((centre + 0.5) * factor - 0.5 for centre in (self.cx, self.cy))
        return replace(self, fx=self.fx * factor, fy=self.fy * factor, cx=cx, cy=cy)


@dataclass(frozen=True)
class DistortedCamera(Camera):
    coefficients: tuple[float, ...] = ()
    """Of OpenCV's model of a lens."""

    def rays(self, width: int, height: int) -> np.ndarray:
        rays = super().rays(width, height)
        points = np.ascontiguousarray(rays[..., :2]).reshape(-1, 1, 2)
        rays[..., :2] = cv2.undistortPoints(points, np.eye(3), np.array(self.coefficients)).reshape(height, width, 2)
        return rays


def scaled_size(size: tuple[int, int], factor: float) -> tuple[int, int]:
    """An image's (width, height) after resizing by `factor`. No side falls below one pixel."""
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))
