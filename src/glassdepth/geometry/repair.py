"""Mends a measured disparity on glass and mirrors, from a predicted disparity and ToM mask.

A depth camera, or a general depth model, is right nearly everywhere. On ToM it gives nothing, or what lies behind
the glass, or the length of the reflected path, so it errs only by being too far. The prediction is fitted to the
readings away from ToM, bent to meet them, and put in where a reading is missing or lies behind it.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.geometry.alignment import invert, robust_fit
from glassdepth.geometry.camera import Camera, scaled_size
from glassdepth.geometry.filling import fill_smoothly, grow
from glassdepth.geometry.planes import Pixels, fit_plane, least_squares_plane, plane_at

MIN_READINGS = 100
_WORK_PX = 320
_LIKELY, _POSSIBLE = 0.5, 0.1
# Shares of disparity by which a reading lies behind the first surface, or before the backdrop.
_BEHIND, _FAR_BEHIND, _STANDS_OUT = 0.03, 0.18, 0.03
_FAULTY_SHARE = 0.3
_WIDEST_VESSEL_M = 0.2
_UNMOVED_WEIGHT = 0.002


@dataclass(frozen=True)
class Repair:
    depth_m: np.ndarray
    """H×W float32 at the sensor's size; 0 where it is still unknown."""
    replaced: np.ndarray
    """H×W bool: false wherever `depth_m` is exactly the reading."""
    residual: float
    """The median relative difference between the fitted prediction and the trusted readings."""


def _bent_to_readings(readings: np.ndarray, predicted: np.ndarray, trusted: np.ndarray) -> tuple[np.ndarray, float]:
    """The prediction in the readings' units, meeting the trusted ones; and the residual before it was bent."""
    if trusted.sum() < MIN_READINGS:
        raise GlassdepthError("too few readings lie outside the glass and mirrors to fit the prediction to")
    scale, shift = robust_fit(predicted[trusted], readings[trusted])
    typical = float(np.median(readings[trusted]))
    if scale <= 0:
        # A view of one wall has no relief to fit a scale to.
        scale, shift = typical / max(float(np.median(predicted[trusted])), 1e-6), 0.0
    fitted = (scale * predicted + shift).clip(typical / 100)
    error = readings / fitted - 1
    # Readings at depth edges, and on ToM that the mask missed, must not bend the surface.
    trend = fill_smoothly(error.clip(-0.3, 0.3), trusted / 16)
    weights = trusted / (1 + ((error - trend) / 0.04) ** 2) ** 2
    return fitted * (1 + fill_smoothly(error, weights)).clip(0.2, 5), float(np.median(np.abs(error[trusted])))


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
    readings: np.ndarray, predicted: np.ndarray, probability: np.ndarray, focal_px: float
) -> tuple[np.ndarray, float]:
    """The best guess of the first surface in the readings' units, and the fit's residual."""
    reach = 0.012 * max(readings.shape)
    trusted = (readings > 0) & ~grow(probability > 0.3, reach / 2)
    surface, residual = _bent_to_readings(readings, predicted, trusted)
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
    return surface, residual


def _wrong_readings(behind: np.ndarray, missing: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """`behind` is the share of disparity by which each reading falls short of the first surface."""
    likely = probability > _LIKELY
    # Readings far behind the surface are evidence too: they extend a likely region into its doubtful margin.
    suspect = likely | ((probability > _POSSIBLE) & (behind > _FAR_BEHIND))
    count, labels = cv2.connectedComponents(suspect.astype(np.uint8))
    sizes, faults = (
        np.bincount(labels[chosen], minlength=count) for chosen in (likely, likely & (missing | (behind > _FAR_BEHIND)))
    )
    # A region where the sensor shows no fault is more likely a mistake of the mask, and is left alone.
    return suspect & (faults > _FAULTY_SHARE * sizes)[labels] & (behind > _BEHIND)


def mend(
    readings: np.ndarray, predicted: np.ndarray, probability: np.ndarray, camera: Camera
) -> tuple[np.ndarray, np.ndarray, float]:
    """Mended disparity, the replaced pixels and the fit's residual. `readings` is disparity with 0 for none.

    `predicted` and `probability` cover the same view at any size. Fitting is done on a small copy.
    """
    height, width = readings.shape
    shrink = min(1, _WORK_PX / max(height, width))
    small = scaled_size((width, height), shrink)
    surface, residual = _first_surface(
        cv2.resize(readings, small, interpolation=cv2.INTER_NEAREST_EXACT),
        cv2.resize(predicted, small),
        cv2.resize(probability, small),
        camera.fx * shrink,
    )
    surface, probability = (cv2.resize(values, (width, height)) for values in (surface, probability))
    missing = readings <= 0
    replaced = missing | _wrong_readings(1 - readings / surface, missing, probability)
    return np.where(replaced, surface, readings), replaced, residual


def repair_depth(sensor_m: np.ndarray, predicted: np.ndarray, probability: np.ndarray, camera: Camera) -> Repair:
    readings = sensor_m[sensor_m > 0]
    if len(readings) < max(MIN_READINGS, sensor_m.size // 100):
        raise GlassdepthError(
            f"too few readings: {len(readings)} of {sensor_m.size} pixels have depth, and 1% are needed"
        )
    if not 0.05 <= (median_m := np.median(readings[:: max(1, len(readings) // 10_000)])) <= 50:
        raise GlassdepthError(
            f"a median depth of {median_m:.4g} m is implausible; state the unit with --unit m, cm or mm"
        )
    disparity, replaced, residual = mend(invert(sensor_m), predicted, probability, camera)
    return Repair(np.where(replaced, invert(disparity), sensor_m), replaced, residual)
