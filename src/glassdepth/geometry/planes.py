"""Planes in disparity maps. Under a pinhole camera a plane's disparity is affine in row and column."""

import numpy as np

_TRIALS = 128
_MAX_POINTS = 1000


def _design(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, columns, np.ones(len(rows))])


def plane_at(plane: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return plane[0] * rows + plane[1] * columns + plane[2]


def least_squares_plane(rows: np.ndarray, columns: np.ndarray, disparity: np.ndarray) -> np.ndarray:
    stride = max(1, len(rows) // _MAX_POINTS)
    return np.linalg.lstsq(_design(rows[::stride], columns[::stride]), disparity[::stride], rcond=None)[0]


def fit_plane(rows: np.ndarray, columns: np.ndarray, disparity: np.ndarray, tolerance: float = 0.015) -> np.ndarray:
    """The plane that most points lie on, to within a share of their disparity, by seeded RANSAC."""
    rng = np.random.default_rng(0)
    chosen = rng.integers(len(rows), size=min(len(rows) * 4, _MAX_POINTS))
    design, values = _design(rows[chosen], columns[chosen]), disparity[chosen]
    triples = rng.integers(len(values), size=(_TRIALS, 3))
    planes = (np.linalg.pinv(design[triples]) @ values[triples][..., None])[..., 0]
    errors = np.abs(planes @ design.T - values) / np.abs(values).clip(1e-9)
    on_best = errors[errors.clip(max=tolerance).sum(1).argmin()] < tolerance
    return np.linalg.lstsq(design[on_best], values[on_best], rcond=None)[0]
