"""Tells whether a sensor's readings and a prediction show one view, and whether they lie on each other."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from glassdepth.geometry.filling import nearest_known

_ZOOMS = 1.06 ** np.arange(-7, 8)
_FARTHEST_SHIFT = 0.12


@dataclass(frozen=True)
class Overlay:
    """A way to lay the readings over the prediction."""

    likeness: float
    """The correlation of their fine shapes."""
    zoom: float = 1.0
    shift: float = 0.0
    """In widths of the view."""


def _fine_shapes(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    filled = np.log(nearest_known(values, chosen)[0])
    detail = cv2.GaussianBlur(filled, (0, 0), 1) - cv2.GaussianBlur(filled, (0, 0), 4)
    # One deep edge must not outvote the rest.
    return np.tanh(detail / (3 * np.abs(detail[chosen]).mean() + 1e-6))


@dataclass(frozen=True)
class Agreement:
    """Of two disparities in one unit, about 200 pixels wide, over the `plain` pixels: readings away from ToM."""

    readings: np.ndarray
    fitted: np.ndarray
    plain: np.ndarray

    @cached_property
    def residual(self) -> float:
        """The median relative difference."""
        return float(np.median(np.abs(self.readings[self.plain] / self.fitted[self.plain] - 1)))

    @cached_property
    def _read_shapes(self) -> np.ndarray:
        return _fine_shapes(self.readings, self.plain)

    @cached_property
    def likeness(self) -> float:
        """The prediction is cut to the readings' gaps too, which would otherwise count against sparse readings."""
        one, other = self._read_shapes[self.plain], _fine_shapes(self.fitted, self.plain)[self.plain]
        return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-12))

    def overlays(self) -> tuple[Overlay, Overlay]:
        """As the two lie now, and the best of all zooms and shifts. Both are judged on the middle of the view."""
        height, width = self.plain.shape
        down, across = round(_FARTHEST_SHIFT * height), round(_FARTHEST_SHIFT * width)
        middle = _fine_shapes(self.fitted, np.ones_like(self.plain))[down:-down, across:-across]
        found = []
        for zoom in _ZOOMS.tolist():
            move = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 0, zoom)
            scores = cv2.matchTemplate(
                cv2.warpAffine(self._read_shapes, move, (width, height)), middle, cv2.TM_CCORR_NORMED
            )
            _, best, _, (column, row) = cv2.minMaxLoc(scores)
            found.append(Overlay(best, zoom, float(np.hypot(column - across, row - down)) / width))
            if zoom == 1:
                # Every camera's registration is out by a pixel or two.
                now = Overlay(float(scores[down - 2 : down + 3, across - 2 : across + 3].max()))
        return now, max(found, key=lambda overlay: overlay.likeness)

    def misregistration(self) -> Overlay | None:
        """The zoom and shift that would make the two agree, if there is no doubt of them."""
        if self.likeness > 0.4:
            return None
        now, best = self.overlays()
        return best if best.likeness > max(0.3, now.likeness + 0.15) else None

    @property
    def is_of_another_view(self) -> bool:
        """A model may get a strange scene's layout wrong, but it still finds the outlines."""
        return self.residual > 0.05 and self.likeness < 0.15
