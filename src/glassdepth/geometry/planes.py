"""Planes in disparity maps. Under a pinhole camera a plane's disparity is affine in row and column."""

import numpy as np

Pixels = tuple[np.ndarray, ...]
"""Rows and columns, as `np.nonzero` gives them."""

_TRIALS = 128
_MAX_POINTS = 1000


def _design(pixels: Pixels, chosen: np.ndarray | slice) -> np.ndarray:
    rows, columns = (axis[chosen] for axis in pixels)
    return np.column_stack([rows, columns, np.ones(len(rows))])


def plane_at(plane: np.ndarray, pixels: Pixels) -> np.ndarray:
    return plane[0] * pixels[0] + plane[1] * pixels[1] + plane[2]


def fit_plane(pixels: Pixels, disparity: np.ndarray, tolerance: float = 0.015) -> np.ndarray:
    """The plane that most points lie on, to within a share of their disparity, by seeded RANSAC."""
    rng = np.random.default_rng(0)
    chosen = rng.integers(len(disparity), size=min(len(disparity) * 4, _MAX_POINTS))
    design, values = _design(pixels, chosen), disparity[chosen]
    triples = rng.integers(len(values), size=(_TRIALS, 3))
    planes = (np.linalg.pinv(design[triples]) @ values[triples][..., None])[..., 0]
    errors = np.abs(planes @ design.T - values) / np.abs(values).clip(1e-9)
    on_best = errors[errors.clip(max=tolerance).sum(1).argmin()] < tolerance
    return np.linalg.lstsq(design[on_best], values[on_best], rcond=None)[0]
