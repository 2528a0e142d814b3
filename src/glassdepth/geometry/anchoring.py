"""From relative disparity to metres, given a few true distances."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.geometry.alignment import least_squares_fit, robust_fit

KnownDistance = tuple[float, float, float]
"""A pixel's x and y in the upright photo, and its depth in metres along the optical axis."""


# On held-out renders, points that span less of the map's range than this give twice the error and more.
_LEAST_SPREAD = 0.1
_SLIP = 4
_STATE_IT = "if it is right, say so with --unit m"


def check_metres(depths: Sequence[float], are_points: bool) -> None:
    """Refuse distances that are more likely a slip than true."""
    ordered = sorted(depth for depth in depths if depth > 0)
    if ordered and ordered[0] >= 100:
        raise GlassdepthError(f"a nearest distance of {ordered[0]:g} m looks like --unit mm or cm; {_STATE_IT}")
    for nearer, farther in pairwise(ordered if are_points else ()):
        if farther > 10 * nearer:
            raise GlassdepthError(
                f"{farther:g} is over ten times {nearer:g}, with no distance between: is a decimal point misplaced? "
                + _STATE_IT.capitalize()
            )


def _misfit(values: np.ndarray, depths_m: np.ndarray) -> float:
    """The logarithm of the largest factor by which a point misses the fit."""
    scale, shift = least_squares_fit(values, 1 / depths_m)
    return float(np.abs(np.log(((scale * values + shift) * depths_m).clip(0.01))).max()) if scale > 0 else np.inf


def _check_slips(values: np.ndarray, known: Sequence[KnownDistance], depths_m: np.ndarray) -> None:
    """From three points up, a slip shows: the points agree far better once it is undone."""
    if len(known) < 3 or (misfit := _misfit(values, depths_m)) < np.log(1.5):
        return
    scale, shift = robust_fit(values, 1 / depths_m)
    suspects = np.argsort(-np.abs(np.log(((scale * values + shift) * depths_m).clip(1e-4))))[:10].tolist()
    undone = [
        (_misfit(values, np.where(np.arange(len(known)) == index, factor, 1) * depths_m), index, factor)
        for index in suspects
        for factor in (0.001, 0.01, 0.1, 10, 100)
    ]
    better, index, factor = min(undone)
    if better < min(misfit / 2, np.log(1.3)):
        x, y, depth_m = known[index]
        raise GlassdepthError(
            f"{depth_m:g} m at ({x:g}, {y:g}) does not fit the other distances, but {depth_m * factor:g} m would; "
            "is its decimal point misplaced?"
        )


def _check_points(known: Sequence[KnownDistance], shape: tuple[int, ...], scene: np.ndarray | None) -> None:
    height, width = shape
    for x, y, depth_m in known:
        if not (0 <= x < width and 0 <= y < height):
            raise GlassdepthError(f"the known point ({x:g}, {y:g}) is outside the {width}×{height} photo")
        if scene is not None and not scene[int(y), int(x)]:
            raise GlassdepthError(f"the known point ({x:g}, {y:g}) is on the sky, a bar or a transparent part")
        if not 0 < depth_m < np.inf:
            raise GlassdepthError(f"the distance at ({x:g}, {y:g}) must be above 0 m, not {depth_m:g}")


def fit_one_distance(disparity: np.ndarray, known: KnownDistance, scene: np.ndarray | None, is_doubted: bool) -> float:
    """The scale that corrects a disparity which is in estimated inverse metres already."""
    _check_points([known], disparity.shape, scene)
    x, y, depth_m = known
    estimate_m = 1 / max(float(disparity[int(y), int(x)]), 1e-6)
    if is_doubted and not 1 / _SLIP < estimate_m / depth_m < _SLIP:
        raise GlassdepthError(
            f"({x:g}, {y:g}) looks {estimate_m:.2g} m away, not {depth_m:g}: is a decimal point misplaced? "
            + _STATE_IT.capitalize()
        )
    return estimate_m / depth_m


def can_fix_a_shift(disparity: np.ndarray, limits: tuple[float, float], known: Sequence[KnownDistance]) -> bool:
    """Whether the points are spread far enough from near to far. `limits` is the disparity's range."""
    _check_points(known, disparity.shape, None)
    values = [disparity[int(y), int(x)] for x, y, _ in known]
    return bool(len(known) > 1 and np.ptp(values) >= _LEAST_SPREAD * (limits[1] - limits[0]))


def fit_distances(
    disparity: np.ndarray, limits: tuple[float, float], known: Sequence[KnownDistance], scene: np.ndarray | None
) -> tuple[float, float]:
    """The scale and shift that give inverse metres. `limits` is the disparity's range."""
    _check_points(known, disparity.shape, scene)
    depths_m = np.array([depth_m for _, _, depth_m in known])
    if len(known) < 2 or depths_m.max() < 1.1 * depths_m.min():
        raise GlassdepthError("scale and shift need at least two known distances that differ by 10% or more")
    values = np.array([disparity[int(y), int(x)] for x, y, _ in known])
    if not can_fix_a_shift(disparity, limits, known):
        raise GlassdepthError(
            "the known points are too close together in depth to fix a shift; take one near and one far in the view"
        )
    _check_slips(values, known, depths_m)
    scale, shift = least_squares_fit(values, 1 / depths_m)
    if scale <= 0:
        raise GlassdepthError(
            "the known distances contradict the prediction about what is nearer; "
            "are x and y swapped, or is a decimal point misplaced?"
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
