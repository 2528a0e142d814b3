"""Repair of a ROS recording."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glassdepth.errors import GlassdepthError, describe
from glassdepth.files import recordings, ros_images
from glassdepth.files.previews import as_levels
from glassdepth.files.units import Unit, assumed_unit, metres_per_count
from glassdepth.inference.prediction import Prediction
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.repairing import Repair
from glassdepth.notices import track

# A fault of every frame, such as a wrong unit, is reported after so many, and not after the whole recording.
_PATIENCE = 30
_UNPAIRED = f"no colour image lies within {1000 * recordings.PAIRED_WITHIN_S:.0f} ms"


def _like_the_sensors(depth_m: np.ndarray, sensor: np.ndarray, unit: Unit | None) -> np.ndarray:
    """In its type and unit, and with its mark for no reading."""
    counts = depth_m / np.float32(metres_per_count(unit or assumed_unit(sensor)))
    if sensor.dtype.kind == "f":
        return np.where(depth_m > 0, counts, np.float32(np.nan))
    return np.where(counts < 65535, np.rint(counts), 0).astype(np.uint16)


def repair_recording(
    path: Path,
    out: Path,
    topics: recordings.Topics,
    predictor: Predictor,
    mend: Callable[..., Repair],
    unit: Unit | None,
) -> str:
    """Write a copy with the repairs that `mend` makes, and say how it went. A frame that is refused gets none."""
    faults: Counter[str] = Counter()
    repaired, total = 0, recordings.count_depths(path, topics)

    def predict(pair: tuple[Any, Any | None]) -> Prediction:
        if pair[1] is None:
            raise GlassdepthError(_UNPAIRED)
        return predictor.predict(ros_images.colour_of(pair[1]))

    def added() -> Iterator[tuple[Any, Sequence[np.ndarray]]]:
        nonlocal repaired
        outcomes = predictor.overlapped(predict, recordings.read_pairs(path, topics))
        for (depth, _), outcome in track(outcomes, path.name, total):
            maps: Sequence[np.ndarray] = ()
            try:
                repair = mend(outcome.result(), sensor := ros_images.depth_of(depth))
                maps = _like_the_sensors(repair.depth_m, sensor, unit), as_levels(repair.confidence)
                repaired += 1
            except (GlassdepthError, OSError, ValueError) as error:
                faults[describe(error)] += 1
                if not repaired and faults.total() - faults[_UNPAIRED] >= _PATIENCE:
                    raise
            yield depth.header, maps

    recordings.write_copy(path, out, topics, added())
    commonest = faults.most_common(1)[0][0] if faults else ""
    if not repaired:
        raise GlassdepthError(f"no frame could be repaired: {commonest}")
    left = f"; {total - repaired} were left out, for causes such as: {commonest}" if faults else ""
    return f"{path.name}: repaired {repaired} frames of {topics.depth} into {topics.added[0]}{left}"
