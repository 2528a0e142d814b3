"""What all sorts of depth cameras would read in a view, faults and all. Repair learns from these.

Sizes in pixels are for maps about 200 wide, at which repair works.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from glassdepth.datasets.sample import Surface
from glassdepth.geometry.filling import fill_smoothly, nearest_known

Random = np.random.Generator


@dataclass(frozen=True)
class TrueView:
    """H×W maps."""

    disparity: np.ndarray
    behind_ratio: np.ndarray
    """The second layer's depth over the first's; 0 where the path does not end."""
    surface: np.ndarray
    facing: np.ndarray
    """The cosine between the normal and the optical axis."""
    brightness: np.ndarray


def blotches(rng: Random, shape: tuple[int, ...], cell_px: float) -> np.ndarray:
    """Smooth noise with a deviation of about 1."""
    cells = rng.standard_normal([max(2, round(side / cell_px)) for side in shape], np.float32)
    return cv2.resize(cells, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _ragged(rng: Random, shape: tuple[int, ...], largest_px: float = 50) -> np.ndarray:
    return blotches(rng, shape, largest_px * rng.uniform(0.15, 1)) + rng.uniform(0, 0.6) * blotches(rng, shape, 3)


def _grown(values: np.ndarray, width: int, height: int | None = None) -> np.ndarray:
    return cv2.dilate(values, np.ones((height or width, width), np.uint8))


def _steps(disparity: np.ndarray) -> np.ndarray:
    return _grown(disparity, 2) > -1.08 * _grown(-disparity, 2)


def _through_tom(rng: Random, view: TrueView) -> tuple[np.ndarray, np.ndarray]:
    """The disparity that light returns from, and where none does. Each kind of surface has its own habits in a view."""
    shape = view.disparity.shape
    seen, lost = view.disparity.copy(), np.zeros(shape, bool)
    behind = view.disparity / np.where(view.behind_ratio < 1, 1000, view.behind_ratio)
    for kind in (Surface.MIRROR, Surface.GLASS):
        if not (region := view.surface == kind).any():
            continue
        hardness = rng.choice([1.0, 3.0, 30.0])
        on_itself = (0.5 + hardness * (_ragged(rng, shape, 70) - rng.normal(1.5, 1.8))).clip(0, 1)
        bent = behind * (1 + rng.uniform(0, 0.02) * blotches(rng, shape, 4))
        returned = bent + on_itself * (view.disparity - bent)
        seen[region] = returned[region]
        lost |= region & (_ragged(rng, shape) > rng.normal(1.2, 1.8))
        if rng.random() < 0.3:
            outline = cv2.morphologyEx(region.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
            lost |= (outline > 0) & (_ragged(rng, shape) > rng.normal(0, 0.7))
    return seen, lost


def _stereo(rng: Random, seen: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Also structured light. Near things are fattened, and cast a shadow where only one of the two eyes sees."""
    shape, typical = seen.shape, np.percentile(seen[::4, ::4], 70) + 1e-3
    fattened = np.where(blotches(rng, shape, 5) > rng.normal(0.5, 1), _grown(seen, 3, 2), seen)
    in_the_other_eye = np.arange(shape[1]) - (seen / typical).clip(max=3) * rng.uniform(2, 14)
    in_front = np.minimum.accumulate(in_the_other_eye[:, ::-1], axis=1)[:, ::-1]
    lost = lost | (in_the_other_eye > in_front + 0.5) | ((in_the_other_eye < 0) & (rng.random() < 0.4))
    noise, step = typical * rng.uniform(0, 0.006, 2) + 1e-6
    return np.rint((fattened + noise * blotches(rng, shape, rng.uniform(1.5, 6))) / step) * step, lost


def _time_of_flight(rng: Random, seen: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At an edge a pixel mixes both sides and flies between them, unless the camera drops it."""
    steps, shape = _steps(seen), seen.shape
    flying = np.where(steps & (rng.random(shape, np.float32) < rng.random()), cv2.blur(seen, (3, 3)), seen)
    noisy = flying * (1 + rng.uniform(0, 0.004) * rng.standard_normal(shape, np.float32))
    return noisy, lost | (steps & (blotches(rng, shape, 6) > rng.normal(0.5, 1.5)))


def _phone(rng: Random, seen: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coarse, smooth and without holes."""
    factor = 1 / rng.uniform(1.2, 4)
    coarse = cv2.resize(fill_smoothly(seen, ~lost), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    waves = 1 + rng.uniform(0, 0.008) * blotches(rng, seen.shape, 25)
    return cv2.resize(coarse, seen.shape[::-1]) * waves, np.zeros_like(lost)


def _exact(_rng: Random, seen: np.ndarray, lost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return seen, lost


_KINDS: dict[Callable[[Random, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]], float] = {
    _stereo: 0.45,
    _time_of_flight: 0.3,
    _phone: 0.12,
    _exact: 0.13,
}


def _dropouts(rng: Random, view: TrueView, readings: np.ndarray) -> np.ndarray:
    """On what is dark, shiny or wet, seen edge-on, too far or too near, and for no cause that can be seen."""
    shape, solid = readings.shape, readings[::4, ::4][view.disparity[::4, ::4] > 0.02]
    luck, lost = _ragged(rng, shape, 25), readings < 0.02
    if rng.random() < 0.35:
        lost |= view.brightness + 0.03 * luck < rng.uniform(0.02, 0.15)
    if rng.random() < 0.5:
        lost |= (view.surface == Surface.GLOSSY) & (luck > rng.normal(0.3, 1))
    if rng.random() < 0.3:
        lost |= view.facing + 0.1 * luck < rng.uniform(-0.1, 0.15)
    if rng.random() < 0.3 and len(solid):
        lost |= readings * (1 + rng.choice([0, 0.05]) * luck) < np.percentile(solid, rng.uniform(2, 45))
    if rng.random() < 0.06 and len(solid):
        lost |= readings > np.percentile(solid, rng.uniform(80, 99))
    if rng.random() < 0.3:
        lost |= blotches(rng, shape, rng.uniform(8, 30)) > rng.uniform(0.3, 1.8)
    if rng.random() < 0.3:
        lost |= blotches(rng, shape, rng.uniform(1, 3)) > rng.uniform(1, 2.5)
    return lost


def _thinned(rng: Random, readings: np.ndarray) -> np.ndarray:
    """Scan lines, or single points."""
    rows, columns = np.indices(readings.shape)
    if rng.random() < 0.4:
        return readings * ((rows + rng.normal(0, 0.05) * columns) % rng.uniform(2, 9) < 1)
    return readings * (rng.random(readings.shape, np.float32) < rng.uniform(0.2, 0.8) ** 2)


def _misregistered(rng: Random, values: np.ndarray) -> np.ndarray:
    move = np.eye(2, 3) + rng.normal(0, 1, (2, 3)) * (0.003, 0.003, 0.5)
    return cv2.warpAffine(values, move, values.shape[::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def read_view(rng: Random, view: TrueView) -> np.ndarray:
    """Disparity, with 0 for none, from a camera drawn at random."""
    seen, lost = _through_tom(rng, view)
    kind = list(_KINDS)[rng.choice(len(_KINDS), p=list(_KINDS.values()))]
    readings, lost = kind(rng, seen, lost)
    if kind is not _phone:
        lost |= _dropouts(rng, view, readings)
    readings = np.where(lost, 0, readings.clip(0)).astype(np.float32)
    if kind is not _exact and rng.random() < 0.5:
        readings = _misregistered(rng, readings)
    # Many drivers and data sets hand over maps whose holes are filled already.
    if (luck := rng.random()) < 0.25 and readings.any():
        known = readings > 0
        return (
            nearest_known(readings, known)[0]
            if luck < 0.08
            else np.where(known, readings, fill_smoothly(readings, known))
        )
    return _thinned(rng, readings) if luck > 0.92 else readings
