"""High detail: the fine shapes of a second, larger pass, on the layout of the usual one."""

from dataclasses import replace

import cv2
import numpy as np

from glassdepth.choices import Detail
from glassdepth.errors import GlassdepthError
from glassdepth.geometry.alignment import least_squares_fit
from glassdepth.inference.prediction import probability
from glassdepth.network.spec import Outputs

_ZOOMS = {"normal": 1, "high": 2}


def zoom_of(detail: Detail) -> int:
    if detail not in _ZOOMS:
        raise GlassdepthError(f"there is no detail {detail!r}; choose from {', '.join(_ZOOMS)}")
    return _ZOOMS[detail]


def _on_the_layout(usual: np.ndarray, large: np.ndarray, seen: Outputs[np.ndarray]) -> np.ndarray:
    """Both are disparities. What only the large pass found must not move its surroundings, nor be moved."""
    shrunk, size = cv2.resize(large, usual.shape[::-1], interpolation=cv2.INTER_AREA), large.shape[::-1]
    scale, shift = least_squares_fit(shrunk.ravel(), usual.ravel())
    if scale <= 0:
        return cv2.resize(usual, size)
    shrunk, large = ((scale * values + shift).clip(usual.min()) for values in (shrunk, large))
    floor = 1e-3 * float(usual.max()) + 1e-9
    difference = np.log((usual + floor) / (shrunk + floor))
    # Ratios of what is nearly infinitely far are noise, and would dim whatever stands against it.
    weights = worth = usual * (1 if seen.sky_logits is None else probability(-seen.sky_logits)) + floor / 100
    for _ in range(2):
        trend = cv2.GaussianBlur(difference * weights, (0, 0), 6) / cv2.GaussianBlur(weights, (0, 0), 6)
        weights = worth / (1 + ((difference - trend) / 0.03) ** 2)
    if seen.tom_logits is not None:
        # Seen closer than it was trained to, the network takes more reflections for rooms.
        trend += probability(seen.tom_logits) * (cv2.GaussianBlur(difference, (0, 0), 2) - trend).clip(0)
    return large * cv2.resize(np.exp(trend), size)


def with_details(usual: Outputs[np.ndarray], large: Outputs[np.ndarray]) -> Outputs[np.ndarray]:
    """Sizes, the camera and what is glass stay as the usual pass has them."""
    finer = replace(usual, edges=large.edges, sky_logits=large.sky_logits, normals=large.normals)
    if usual.disparity is not None:
        finer = replace(finer, disparity=_on_the_layout(usual.disparity, large.named()["disparity"], usual))
    if usual.depth_m is not None:
        disparities = (1 / one.named()["depth_m"].clip(1e-3) for one in (usual, large))
        finer = replace(finer, depth_m=1 / _on_the_layout(next(disparities), next(disparities), usual))
    return finer
