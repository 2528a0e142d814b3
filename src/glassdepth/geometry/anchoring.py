"""From relative disparity to metres, given a few true distances."""

from collections.abc import Sequence

import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.geometry.alignment import least_squares_fit

KnownDistance = tuple[float, float, float]
"""A pixel's x and y in the upright photo, and its depth in metres along the optical axis."""


def fit_distances(disparity: np.ndarray, known: Sequence[KnownDistance]) -> tuple[float, float]:
    """The scale and shift that give inverse metres."""
    height, width = disparity.shape
    for x, y, depth_m in known:
        if not (0 <= x < width and 0 <= y < height):
            raise GlassdepthError(f"the known point ({x:g}, {y:g}) is outside the {width}×{height} photo")
        if not 0 < depth_m < np.inf:
            raise GlassdepthError(f"the distance at ({x:g}, {y:g}) must be above 0 m, not {depth_m:g}")
    depths_m = np.array([depth_m for _, _, depth_m in known])
    if len(known) < 2 or depths_m.max() < 1.1 * depths_m.min():
        raise GlassdepthError("scale and shift need at least two known distances that differ by 10% or more")
    scale, shift = least_squares_fit(np.array([disparity[int(y), int(x)] for x, y, _ in known]), 1 / depths_m)
    if scale <= 0:
        raise GlassdepthError(
            "the known distances contradict the prediction about what is nearer; are x and y swapped?"
        )
    return scale, shift


def fit_range(low: float, high: float, near_m: float, far_m: float) -> tuple[float, float]:
    """The scale and shift that put disparity `high` at `near_m` and `low` at `far_m`."""
    if not 0 < near_m < far_m:
        raise GlassdepthError(f"near and far must satisfy 0 < near < far, not {near_m:g} and {far_m:g}")
    if high <= low:
        raise GlassdepthError("the prediction is flat, so it has no near and far")
    scale = (1 / near_m - 1 / far_m) / (high - low)
    return scale, 1 / far_m - scale * low
