"""Mends a measured disparity on glass and mirrors, from a predicted disparity and ToM mask.

A depth camera, or a general depth model, is right nearly everywhere. On ToM it gives nothing, or what lies behind
the glass, or the length of the reflected path, so it errs only by being too far. The prediction is fitted to the
readings away from ToM, bent to meet them, and put in where a reading is missing or lies behind it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.geometry.agreement import MIN_READINGS, Agreement, fit_to_readings
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import Camera, scaled_size
from glassdepth.geometry.filling import fill_smoothly, grow, nearest_known, shrink_sparse
from glassdepth.geometry.planes import Pixels, fit_plane, least_squares_plane, plane_at

_WORK_PX = 320
_LIKELY, _POSSIBLE = 0.5, 0.1
# Shares of disparity by which a reading lies behind the first surface, or before the backdrop.
_BEHIND, _FAR_BEHIND, _STANDS_OUT = 0.03, 0.18, 0.03
_FAULTY_SHARE = 0.3
_WIDEST_VESSEL_M = 0.2
_UNMOVED_WEIGHT = 0.002
# A hole takes the nearest reading, and further in fades into the prediction.
_NEAREST_PX, _FADE_PX = 3, 4
_REACH = 0.012


@dataclass(frozen=True)
class Repair:
    depth_m: np.ndarray
    """H×W float32 at the sensor's size; 0 where it is still unknown."""
    replaced: np.ndarray
    """H×W bool: false wherever `depth_m` is exactly the reading."""
    residual: float
    """The median relative difference between the fitted prediction and the trusted readings."""


def _bent_to_readings(readings: np.ndarray, fitted: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    """Readings at depth edges, and on ToM that the mask missed, must not bend the surface."""
    error = readings / fitted - 1
    trend = fill_smoothly(error.clip(-0.3, 0.3), trusted / 16)
    weights = trusted / (1 + ((error - trend) / 0.04) ** 2) ** 2
    return fitted * (1 + fill_smoothly(error, weights)).clip(0.2, 5)


def _frame_plane(rim: Pixels, readings: np.ndarray, inside: Pixels, guess: np.ndarray) -> np.ndarray | None:
    """The plane of the frame or wall around a region, if there is one that the prediction does not rule out.

    A mirror's rim also holds what stands before it, so the second commonest plane is tried too.
    """
    pixels, values = rim, readings[rim]
    best, least = None, 0.08
    for _ in range(2):
        if len(values) < max(12, 0.2 * len(rim[0])):
            break
        plane = fit_plane(pixels, values)
        off = np.abs(plane_at(plane, pixels) / values - 1) > 0.02
        support, nearer = (~off).sum() / len(rim[0]), plane_at(plane, inside) / guess - 1
        # A prediction that still sinks into the mirror counts little against a plane that most of the rim lies on.
        disagreement = np.where(nearer > 0, nearer * (1 - support) ** 2, -nearer).mean() + 0.05 * (1 - support)
        if disagreement < least and support > 0.2:
            best, least = plane, disagreement
        pixels, values = (pixels[0][off], pixels[1][off]), values[off]
    return best


def _through_own_readings(
    surface: np.ndarray, readings: np.ndarray, backdrop: np.ndarray, region: np.ndarray
) -> np.ndarray:
    """A vessel's predicted shape, moved to meet the readings that came back from it and not from behind it."""
    on_it = region & (readings > backdrop * (1 + _STANDS_OUT)) & (readings > (surface + backdrop) / 2)
    if on_it.sum() < 0.05 * region.sum():
        return surface
    # The move fades with distance: a bottle's cap says little of its base, and nothing of the bottle that it touches.
    return surface * fill_smoothly(np.where(on_it, readings / surface, 1), np.where(on_it, 1 / 4, _UNMOVED_WEIGHT))


def _first_surface(
    readings: np.ndarray, fitted: np.ndarray, trusted: np.ndarray, probability: np.ndarray, focal_px: float
) -> np.ndarray:
    """The best guess of the first surface on glass and mirrors, in the readings' units."""
    reach, surface = _REACH * max(readings.shape), _bent_to_readings(readings, fitted, trusted)
    backdrop = fill_smoothly(readings, trusted)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((probability > _LIKELY).astype(np.uint8))
    for label in range(1, count):
        region = labels == label
        inside = np.nonzero(region)
        guess = surface[inside]
        if len(guess) < 20:
            continue
        near = grow(region, 2 * reach)
        covered = np.nonzero(near & ~trusted & (probability > _POSSIBLE))
        is_small = boxes[label, 2:4].min() / focal_px / np.median(guess) < _WIDEST_VESSEL_M
        if is_small and np.mean(guess / backdrop[inside]) > 1.01:
            surface[covered] = _through_own_readings(surface, readings, backdrop, region)[covered]
            continue
        plane = _frame_plane(np.nonzero(near & trusted), readings, inside, guess)
        if plane is None:
            plane = least_squares_plane(inside, guess)
            if np.abs(plane_at(plane, inside) / guess - 1).mean() > 0.03:
                continue
        surface[covered] = plane_at(plane, covered).clip(guess.min() / 2)
    return surface


def _faulty_regions(behind: np.ndarray, missing: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """`behind` is the share of disparity by which each reading falls short of the first surface."""
    likely = probability > _LIKELY
    # Readings far behind the surface are evidence too: they extend a likely region into its doubtful margin.
    suspect = likely | ((probability > _POSSIBLE) & (behind > _FAR_BEHIND))
    count, labels = cv2.connectedComponents(suspect.astype(np.uint8))
    sizes, faults = (
        np.bincount(labels[chosen], minlength=count) for chosen in (likely, likely & (missing | (behind > _FAR_BEHIND)))
    )
    # A region where the sensor shows no fault is more likely a mistake of the mask, and is left alone.
    return suspect & (faults > _FAULTY_SHARE * sizes)[labels]


def _plain_fill(readings: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The prediction times the smoothed ratio of the readings to it."""
    known = readings > 0
    return fitted * np.exp(fill_smoothly(np.log(np.where(known, readings / fitted, 1)), known))


def mend(
    readings: np.ndarray, predicted: np.ndarray, probability: np.ndarray, camera: Camera
) -> tuple[np.ndarray, np.ndarray, Agreement]:
    """Mended disparity, the replaced pixels and the fit. `readings` is disparity with 0 for none.

    `predicted` and `probability` cover the same view at any size. Fitting is done on a small copy.
    """
    size, missing = readings.shape[::-1], readings <= 0
    shrink = min(1, _WORK_PX / max(size))
    small = scaled_size(size, shrink)
    few, chance = shrink_sparse(readings, small), cv2.resize(probability, small)
    trusted = (few > 0) & ~grow(chance > 0.3, _REACH * max(small) / 2)
    fitted, fit = fit_to_readings(few, cv2.resize(predicted, small), trusted)
    surface = cv2.resize(_first_surface(few, fitted, trusted, chance, camera.fx * shrink), size)
    probability = cv2.resize(probability, size)
    # The gaps between sparse readings are no sign of glass, so each is judged as its nearest reading is.
    nearest, distance_px = nearest_known(readings, ~missing)
    plain = probability <= _LIKELY
    spacing_px = float(np.median(distance_px[plain][::5])) if plain.any() else 0.0
    dense = np.where(distance_px <= 2 * spacing_px, nearest, 0)
    behind = 1 - dense / surface
    faulty = _faulty_regions(behind, dense == 0, probability)
    wrong = faulty & (behind > _BEHIND)
    kept = np.where(wrong, 0, readings)
    if wrong[~missing].any():
        nearest, distance_px = nearest_known(kept, kept > 0)
    far = np.where(probability > _POSSIBLE, surface, cv2.resize(_plain_fill(shrink_sparse(kept, small), fitted), size))
    share = ((distance_px - max(_NEAREST_PX, 2 * spacing_px)) / _FADE_PX).clip(0, 1)
    # At a depth edge, most of the readings around say which side a hole is on.
    nearest = cv2.medianBlur(nearest, 5)
    filled = np.where(wrong, surface, nearest + share * (far - nearest))
    return np.where(kept > 0, readings, filled).astype(np.float32), kept <= 0, fit


def repair_depth(
    sensor_m: np.ndarray, predicted: np.ndarray, probability: np.ndarray, camera: Camera, trusted: bool = False
) -> Repair:
    readings = sensor_m[sensor_m > 0]
    if len(readings) < max(MIN_READINGS, sensor_m.size // 100):
        raise GlassdepthError(
            f"too few readings: {len(readings)} of {sensor_m.size} pixels have depth, and 1% are needed"
        )
    if not 0.05 <= (median_m := np.median(readings[:: max(1, len(readings) // 10_000)])) <= 50:
        raise GlassdepthError(
            f"a median depth of {median_m:.4g} m is implausible; state the unit with --unit, such as mm or 5000"
        )
    disparity, replaced, fit = mend(invert(sensor_m), predicted, probability, camera)
    if not trusted and fit.is_of_another_view:
        raise GlassdepthError(
            f"the depth does not look like this photo's (a residual of {fit.residual:.0%}, where 4% is usual); is it "
            "of another frame, turned over, or disparity? If it is right, pass --trust-depth"
        )
    return Repair(np.where(replaced, invert(disparity), sensor_m), replaced, fit.residual)
