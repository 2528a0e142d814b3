"""A depth camera's map, mended by the repair network, and the checks that it belongs to its photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from glassdepth.engines.repair_engine import RepairEngine
from glassdepth.errors import GlassdepthError
from glassdepth.files.maps import resize_map
from glassdepth.geometry.agreement import Agreement
from glassdepth.geometry.filling import nearest_known
from glassdepth.inference.prediction import Prediction
from glassdepth.network.repair.records import REPAIR_SIZE, Sensed

# The confidence that a hole needs to be filled unasked, and the more that it needs near the end of the camera's range.
# On held-out renders, under 3% of what is out of range is then filled far too near.
_LEAST_CONFIDENCE, _LEAST_WHEN_FAR, _FAR_SHARE = 0.2, 0.5, 0.8
_FEWEST_READINGS = 100
_SPARSE_SHARE = 0.1
# On held-out renders the model's metres are out by 2.2 at most. The common wrong units are out by 3.9 or more.
_WRONG_UNIT = 2.8


@dataclass(frozen=True)
class Repair:
    """Maps are H×W at the sensor's size."""

    depth_m: np.ndarray
    """float32; 0 where it is still unknown."""
    confidence: np.ndarray
    """float32: the probability that `depth_m` is within 5% of the first surface; 0 where it is unknown."""
    filled: np.ndarray
    """bool: holes that now have depth."""
    overruled: np.ndarray
    """bool: readings that were not kept."""
    residual: float
    """The median relative difference between the fitted prediction and the readings away from glass and mirrors."""

    @property
    def replaced(self) -> np.ndarray:
        """bool: false wherever `depth_m` is exactly the reading."""
        return self.filled | self.overruled


@dataclass(frozen=True)
class Policy:
    fills_all: bool = False
    checks_view: bool = True
    checks_unit: bool = True


def _check_readings(sensor_m: np.ndarray) -> None:
    count = np.count_nonzero(sensor_m)
    if count < max(_FEWEST_READINGS, sensor_m.size // 100):
        raise GlassdepthError(f"too few readings: {count} of {sensor_m.size} pixels have depth, and 1% are needed")


def _check_unit(agreement: Agreement, prediction: Prediction, compares: bool) -> None:
    advice, read = "state the unit with --unit, such as mm or 5000", agreement.readings[agreement.plain]
    if not 0.05 <= (median_m := 1 / np.median(read)) <= 50:
        raise GlassdepthError(f"a median depth of {median_m:.4g} m is implausible; {advice}")
    if compares and prediction.is_metric:
        ratio = np.median(cv2.resize(prediction.coarse_disparity, REPAIR_SIZE)[agreement.plain] / read)
        if not 1 / _WRONG_UNIT < ratio < _WRONG_UNIT:
            raise GlassdepthError(
                f"the median depth is {median_m:.3g} m, but the photo looks like {median_m / ratio:.2g} m; {advice}"
            )


def _check_view(agreement: Agreement) -> None:
    advice = "If it is right, pass --trust-depth"
    if better := agreement.misregistration():
        raise GlassdepthError(
            f"the depth does not line up with the photo (it would if enlarged {better.zoom:.2f} times and moved by "
            f"{better.shift:.0%} of the width); is it not aligned to colour, or of another moment? {advice}"
        )
    if agreement.is_of_another_view:
        raise GlassdepthError(
            f"the depth does not look like this photo's (a residual of {agreement.residual:.0%}, where 4% is usual); "
            f"is it of another frame, turned over, or disparity? {advice}"
        )


def _sensed(sensor_m: np.ndarray, prediction: Prediction, tom_mask: np.ndarray) -> Sensed[np.ndarray]:
    image = cv2.resize(prediction.photo.pixels, REPAIR_SIZE, interpolation=cv2.INTER_AREA)
    small = (resize_map(values, REPAIR_SIZE) for values in (prediction.coarse_disparity, tom_mask))
    return Sensed(sensor_m, image.transpose(2, 0, 1) / np.float32(255), *small)


def _between_sparse_readings(sensor_m: np.ndarray, depth_m: np.ndarray, confidence: np.ndarray) -> None:
    """Where the network is unsure, a reading that was kept close by does better. The last two maps are changed."""
    known = sensor_m > 0
    if (share := known.mean()) > _SPARSE_SHARE:
        return
    nearest_m, distance_px = nearest_known(sensor_m * (depth_m == sensor_m), known)
    taken = ~known & (nearest_m > 0) & (distance_px <= share**-0.5) & (confidence < 0.95)
    depth_m[taken], confidence[taken] = nearest_m[taken], confidence[taken].clip(0.5)


def repair_depth(
    engine: RepairEngine, sensor_m: np.ndarray, prediction: Prediction, tom_mask: np.ndarray, policy: Policy
) -> Repair:
    """`tom_mask` is a probability, at any size."""
    photo, size = prediction.photo, (sensor_m.shape[1], sensor_m.shape[0])
    scene = photo.scene(size)
    sensed = _sensed(sensor_m if scene is None else sensor_m * scene, prediction, tom_mask)
    _check_readings(sensed.sensor_m)
    mended = engine(sensed)
    agreement = Agreement(mended.readings, mended.fitted, (mended.readings > 0) & (sensed.tom_mask < 0.5))
    if agreement.plain.sum() < _FEWEST_READINGS / 2:
        raise GlassdepthError("too few readings lie outside the glass and mirrors to fit the prediction to")
    _check_unit(agreement, prediction, policy.checks_unit)
    if policy.checks_view:
        _check_view(agreement)
    depth_m, confidence, known = mended.depth_m, mended.confidence, sensor_m > 0
    _between_sparse_readings(sensed.sensor_m, depth_m, confidence)
    if not policy.fills_all:
        is_far = depth_m > _FAR_SHARE / np.percentile(mended.readings[agreement.plain], 2)
        depth_m *= known | (confidence >= _LEAST_WHEN_FAR) | (confidence >= _LEAST_CONFIDENCE) & ~is_far
    if scene is not None:
        # A sensor may see more than the colour camera, so its readings under bars stay. What is cut out is gone.
        depth_m = np.where(scene, depth_m, sensor_m * (photo.opaque is None))
        confidence = np.where(scene, confidence, np.float32(1))
    changed = depth_m != sensor_m
    return Repair(depth_m, confidence * (depth_m > 0), changed & ~known, changed & known, agreement.residual)
