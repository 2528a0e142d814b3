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
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.filling import fill_smoothly, grow
from glassdepth.geometry.planes import Pixels, fit_plane, least_squares_plane, plane_at

MIN_READINGS = 100
_WORK_PX = 320
_LIKELY, _POSSIBLE = 0.5, 0.1
# Shares of disparity by which a reading must lie behind the surface to be replaced, where ToM is likely or possible.
_BEHIND_LIKELY, _BEHIND_POSSIBLE = 0.03, 0.12
_LARGEST_VESSEL_M = 0.35


@dataclass(frozen=True)
class Repair:
    depth_m: np.ndarray
    """H×W float32 at the sensor's size; 0 where it is still unknown."""
    replaced: np.ndarray
    """H×W bool: false wherever `depth_m` is exactly the reading."""
    residual: float
    """The median relative difference between the fitted prediction and the trusted readings."""


def _frame_plane(rim: Pixels, readings: np.ndarray, inside: Pixels, guess: np.ndarray) -> np.ndarray | None:
    """The plane of the frame or wall around a region, if there is one that the prediction agrees with.

    A mirror's rim also holds what stands before it, so the second commonest plane is tried too.
    """
    pixels, values = rim, readings[rim]
    best, least = None, 0.1
    for _ in range(2):
        if len(values) < max(12, 0.2 * len(rim[0])):
            break
        plane = fit_plane(pixels, values)
        off = np.abs(plane_at(plane, pixels) / values - 1) > 0.02
        disagreement = np.abs(plane_at(plane, inside) / guess - 1).mean() + 0.05 * (1 - (~off).sum() / len(rim[0]))
        if disagreement < least and (~off).sum() > 0.2 * len(rim[0]):
            best, least = plane, disagreement
        pixels, values = (pixels[0][off], pixels[1][off]), values[off]
    return best


def _first_surface(
    readings: np.ndarray, predicted: np.ndarray, probability: np.ndarray, focal_px: float
) -> tuple[np.ndarray, float]:
    """The best guess of the first surface in the readings' units, and the fit's residual."""
    reach = 0.012 * max(readings.shape)
    trusted = (readings > 0) & ~grow(probability > 0.3, reach / 2)
    if trusted.sum() < MIN_READINGS:
        raise GlassdepthError("too few readings lie outside the glass and mirrors to fit the prediction to")
    scale, shift = robust_fit(predicted[trusted], readings[trusted])
    if scale <= 0:
        # A view of one wall has no relief to fit a scale to.
        scale, shift = float(np.median(readings[trusted]) / max(np.median(predicted[trusted]), 1e-6)), 0.0
    fitted = (scale * predicted + shift).clip(np.median(readings[trusted]) / 100)
    error = readings / fitted - 1
    residual = float(np.median(np.abs(error[trusted])))
    # Readings at depth edges and on ToM that the mask missed must not bend the surface.
    trend = fill_smoothly(error.clip(-0.3, 0.3), trusted / 16)
    weights = trusted / (1 + ((error - trend) / 0.04) ** 2) ** 2
    surface = fitted * (1 + fill_smoothly(error, weights)).clip(0.2, 5)

    count, labels, boxes, _ = cv2.connectedComponentsWithStats((probability > _LIKELY).astype(np.uint8))
    for label in range(1, count):
        region = labels == label
        inside = np.nonzero(region)
        guess = surface[inside]
        if len(guess) < 20:
            continue
        size_m = boxes[label, 2:4].max() / focal_px / np.median(guess)
        near = grow(region, 2 * reach)
        plane = _frame_plane(np.nonzero(near & trusted), readings, inside, guess)
        own_plane = least_squares_plane(inside, guess)
        stands_out = plane is None or np.mean(guess / plane_at(plane, inside).clip(1e-6)) > 1.02
        if size_m < _LARGEST_VESSEL_M and stands_out:
            continue
        if plane is None and np.abs(plane_at(own_plane, inside) / guess - 1).mean() > 0.03:
            continue
        covered = np.nonzero(near & ~trusted & (probability > _POSSIBLE))
        surface[covered] = plane_at(own_plane if plane is None else plane, covered).clip(guess.min() / 2)
    return surface, residual


def mend(
    readings: np.ndarray, predicted: np.ndarray, probability: np.ndarray, camera: Camera, fill_holes: bool = True
) -> tuple[np.ndarray, np.ndarray, float]:
    """Mended disparity, the replaced pixels and the fit's residual. `readings` is disparity with 0 for none.

    `predicted` and `probability` cover the same view at any size. Fitting is done on a small copy.
    """
    height, width = readings.shape
    shrink = min(1, _WORK_PX / max(height, width))
    small = (max(1, round(width * shrink)), max(1, round(height * shrink)))
    surface, residual = _first_surface(
        cv2.resize(readings, small, interpolation=cv2.INTER_NEAREST_EXACT),
        cv2.resize(predicted, small, interpolation=cv2.INTER_LINEAR),
        cv2.resize(probability, small, interpolation=cv2.INTER_LINEAR),
        camera.fx * shrink,
    )
    surface, probability = (cv2.resize(values, (width, height)) for values in (surface, probability))
    likely, missing = probability > _LIKELY, readings <= 0
    behind = 1 - readings / surface
    # Readings far behind the surface are evidence too: they extend a likely region into its doubtful margin.
    suspect = likely | ((probability > _POSSIBLE) & (behind > _BEHIND_POSSIBLE))
    count, labels = cv2.connectedComponents(suspect.astype(np.uint8))
    suspect &= (np.bincount(labels[likely], minlength=count) > 0)[labels]
    replaced = (suspect & (behind > _BEHIND_LIKELY)) | (missing & fill_holes)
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
