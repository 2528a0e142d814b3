"""Spreading known values of a map into its gaps."""

import cv2
import numpy as np


def nearest_known(values: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel, the value of the nearest known one and the distance to it."""
    distance_px, nearest = cv2.distanceTransformWithLabels(
        (~known).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][nearest - 1] if known.any() else values, distance_px


def fill_smoothly(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Like a membrane between the known pixels: ever coarser averages stand in where finer ones have no data."""

    def fill(weighted: np.ndarray, weight: np.ndarray) -> np.ndarray:
        if max(weight.shape) <= 2:
            return np.full_like(weighted, weighted.sum() / max(weight.sum(), 1e-20))
        coarse = cv2.pyrUp(fill(cv2.pyrDown(weighted), cv2.pyrDown(weight)), dstsize=weight.shape[::-1])
        trust = (4 * weight).clip(max=1)
        return weighted / weight.clip(1e-20) * trust + coarse * (1 - trust)

    weights = weights.astype(np.float32)
    return fill(np.where(weights > 0, values, 0).astype(np.float32) * weights, weights)
