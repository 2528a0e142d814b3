"""Fits of the scale and shift that a relative disparity leaves open."""

import numpy as np


def least_squares_fit(values: np.ndarray, target: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    """The (scale, shift) that take flat `values` nearest to `target`. Constant values get a scale of 0."""
    values, target = values.astype(np.float64), target.astype(np.float64)
    centre, level = np.average(values, weights=weights), np.average(target, weights=weights)
    centred = values - centre
    weighted = centred if weights is None else centred * weights
    scale = float(weighted @ (target - level) / (weighted @ centred)) if np.ptp(values) > 0 else 0.0
    return scale, float(level - scale * centre)


def moment_fit(values: np.ndarray, target: np.ndarray) -> tuple[float, float]:
    """Match median and mean absolute deviation. Unlike a regression, a chain of these does not shrink with noise."""
    centre, level = np.median(values), np.median(target)
    spread, target_spread = np.abs(values - centre).mean(), np.abs(target - level).mean()
    scale = float(target_spread / spread) if spread > 0 and target_spread > 0 else 1.0
    return scale, float(level - scale * centre)


def robust_fit(values: np.ndarray, target: np.ndarray) -> tuple[float, float]:
    """A fit that a large minority of wrong targets does not move: Cauchy weights, from a start at the moments."""
    stride = max(1, len(values) // 5000)
    values, target = values[::stride], target[::stride]
    scale, shift = moment_fit(values, target)
    for _ in range(12):
        residual = np.abs(scale * values + shift - target)
        scale, shift = least_squares_fit(
            values, target, 1 / (1 + (residual / (1.5 * np.median(residual) + 1e-12)) ** 2)
        )
    return scale, shift


def invert(values: np.ndarray) -> np.ndarray:
    """Depth from disparity or the reverse, as float32. What is not positive and finite becomes 0, for unknown."""
    return np.divide(1, values, out=np.zeros(values.shape, np.float32), where=values > 1e-30)
