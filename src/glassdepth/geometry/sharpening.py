"""Enlarges a disparity so that its steps stay steps, and lie on the photo's outlines.

`edges` is 6×h×w, from `network.heads.edges`. Its first two maps say how far toward the nearest and the farthest
disparity around lie the surfaces on the two sides of a step. The rest are a linear rule on a pixel's red, green, blue
and 1, which is positive on the nearer side.
"""

from collections.abc import Callable

import cv2
import numpy as np

Enlarge = Callable[[np.ndarray, tuple[int, int]], np.ndarray]
"""Interpolates a smooth map to (width, height)."""

REACH_PX = 3
# Finer than this, a photo adds more grain to an outline than shape.
_MOST_ZOOM = 6


def _nearer_side(edges: np.ndarray, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """As uint8 at (width, height). The rule is enlarged before it is decided, so outlines have no stairs."""
    guided = min(size, pixels.shape[1::-1], (_MOST_ZOOM * edges.shape[2], _MOST_ZOOM * edges.shape[1]))
    colours = cv2.split(cv2.resize(pixels, guided, interpolation=cv2.INTER_AREA))
    logits = cv2.resize(edges[5], guided)
    for weights, levels in zip(edges[2:5] / 255, colours, strict=True):
        logits += cv2.resize(weights, guided) * levels
    if guided == size:
        return (logits > 0).view(np.uint8)
    shares = (128 + 24 * cv2.GaussianBlur(logits.clip(-5, 5), (0, 0), 0.7)).astype(np.uint8)
    return cv2.resize(shares, size, interpolation=cv2.INTER_CUBIC) >> 7


def sharpened(
    disparity: np.ndarray, edges: np.ndarray, pixels: np.ndarray, size: tuple[int, int], enlarge: Enlarge
) -> np.ndarray:
    """`disparity` at (width, height). `pixels` is the photo at any size."""
    window = np.ones((2 * REACH_PX + 1,) * 2, np.uint8)
    near, far = (
        enlarge(disparity + share * (extreme(disparity, window) - disparity), size)
        for share, extreme in zip(edges, (cv2.dilate, cv2.erode), strict=False)
    )
    return cv2.copyTo(near, _nearer_side(edges, pixels, size), far)
