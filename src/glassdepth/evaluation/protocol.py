"""How a prediction is laid against the truth before any metric is taken."""

from dataclasses import dataclass

import numpy as np

from glassdepth.choices import Alignment, DatasetLayout, Quantity
from glassdepth.datasets.sample import Sample
from glassdepth.files.maps import resize_map
from glassdepth.geometry.alignment import invert, least_squares_fit

MIN_DEPTH_M = 0.001
# Booster's script shrinks its 4112×3008 truth by four.
_BOOSTER_STRIDE = 4


@dataclass(frozen=True)
class Comparison:
    """H×W maps at the size at which they are scored."""

    depth_m: np.ndarray
    truth_m: np.ndarray
    known: np.ndarray
    tom_mask: np.ndarray | None
    tom_probability: np.ndarray | None
    trend: int = 1
    """1 if the prediction runs as its quantity should, −1 if it runs the wrong way, and 0 if it is constant."""


@dataclass(frozen=True)
class Protocol:
    """One least-squares scale and shift an image, over all known pixels: those with truth within `max_depth_m`."""

    name: DatasetLayout = "folder"
    alignment: Alignment = "disparity"
    max_depth_m: float = 10.0

    def compare(
        self, sample: Sample, values: np.ndarray, quantity: Quantity, tom_probability: np.ndarray | None = None
    ) -> Comparison:
        stride = _BOOSTER_STRIDE if self.name == "booster" else 1
        truth_m = sample.depth_m[::stride, ::stride]
        size = truth_m.shape[1], truth_m.shape[0]
        known = (truth_m >= MIN_DEPTH_M) & (truth_m <= self.max_depth_m)
        values = resize_map(values, size)
        depth_m = self._align(values, quantity, truth_m, known)
        tom_mask = None if sample.tom_mask is None else sample.tom_mask[::stride, ::stride]
        probability = None if tom_probability is None else resize_map(tom_probability, size)
        return Comparison(depth_m, truth_m, known, tom_mask, probability, _trend(values, quantity, truth_m, known))

    def _align(self, values: np.ndarray, quantity: Quantity, truth_m: np.ndarray, known: np.ndarray) -> np.ndarray:
        if self.alignment == "none" or not known.any():
            return (values if quantity == "depth" else invert(values)).clip(MIN_DEPTH_M, self.max_depth_m)
        if quantity != self.alignment:
            values = _as_depth(values) if quantity == "disparity" else invert(values)
        scale, shift = least_squares_fit(
            values[known], truth_m[known] if self.alignment == "depth" else 1 / truth_m[known]
        )
        aligned = scale * values + shift
        if self.alignment == "depth":
            return aligned.clip(MIN_DEPTH_M, self.max_depth_m)
        depth_m = 1 / aligned.clip(1 / self.max_depth_m, 1 / MIN_DEPTH_M)
        # Booster's script inverts first and clips after, which sends a negative disparity to the near limit.
        return np.where(aligned < 0, MIN_DEPTH_M, depth_m) if self.name == "booster" else depth_m


def _trend(values: np.ndarray, quantity: Quantity, truth_m: np.ndarray, known: np.ndarray) -> int:
    """A fit takes a negative scale as readily as a positive one, so no metric shows it."""
    values, truth_m = values[known][::7], truth_m[known][::7]
    if not len(values) or np.ptp(truth_m) == 0:
        return 1
    if np.ptp(values) <= 1e-6 * np.abs(values).max():
        return 0
    return -1 if least_squares_fit(values, truth_m if quantity == "depth" else 1 / truth_m)[0] < 0 else 1


def _as_depth(disparity: np.ndarray) -> np.ndarray:
    """The reciprocal of a relative disparity, which is held above a hundredth of its peak since it may touch zero."""
    return 1 / disparity.clip(max(float(disparity.max()) / 100, 1e-9))
