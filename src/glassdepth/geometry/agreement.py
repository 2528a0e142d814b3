"""Fits a prediction to a sensor's readings, and tells whether the two show one view."""

from dataclasses import dataclass

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.geometry.alignment import robust_fit
from glassdepth.geometry.filling import nearest_known

MIN_READINGS = 100


@dataclass(frozen=True)
class Agreement:
    residual: float
    """The median relative difference between the fitted prediction and the trusted readings."""
    outlines: float
    """The correlation of the two maps' fine shapes."""

    @property
    def is_of_another_view(self) -> bool:
        """A model may get a strange scene's layout wrong, but it still finds the outlines.

        On held-out renders, true pairs' outlines correlate at 0.28 or more, and 97% of false ones' at under 0.08.
        """
        return self.residual > 0.05 and self.outlines < 0.18


def _fine_shapes(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    detail = (cv2.GaussianBlur(values, (0, 0), 1.5) - cv2.GaussianBlur(values, (0, 0), 6))[chosen]
    # One deep edge must not outvote the rest.
    detail = detail.clip(*np.percentile(detail, (2, 98))) - detail.mean()
    return detail / (np.linalg.norm(detail) + 1e-12)


def fit_to_readings(readings: np.ndarray, predicted: np.ndarray, trusted: np.ndarray) -> tuple[np.ndarray, Agreement]:
    """The prediction in the readings' units. Both are disparities of one size."""
    if trusted.sum() < MIN_READINGS:
        raise GlassdepthError("too few readings lie outside the glass and mirrors to fit the prediction to")
    known = readings[trusted]
    (scale, shift), typical = robust_fit(predicted[trusted], known), float(np.median(known))
    if scale <= 0:
        # A view of one wall has no relief to fit a scale to.
        scale, shift = 0.0, typical
    fitted = (scale * predicted + shift).clip(known.min() / 2)
    residual = float(np.median(np.abs(known / fitted[trusted] - 1)))
    # The prediction is cut to the readings' gaps too, which would otherwise count against sparse readings.
    one, other = (_fine_shapes(nearest_known(values, trusted)[0], trusted) for values in (readings, predicted))
    return fitted, Agreement(residual, float(one @ other))
