"""Repair of frame after frame, steadied over time."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from glassdepth.files.arrays import Source
from glassdepth.files.maps import resize_map
from glassdepth.geometry.filling import fill_smoothly
from glassdepth.inference.prediction import Prediction
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.repairing import Repair
from glassdepth.network.repair.records import REPAIR_SIZE

# How much of the past is kept where it fits the present perfectly.
_MEMORY = 0.75
# Beyond these differences, in grey levels and in log depth, something has moved and the past is let go.
_SAME_GREY, _SAME_DEPTH = 12.0, 0.08


@dataclass(frozen=True)
class _Frame:
    """Maps at `REPAIR_SIZE`."""

    grey: np.ndarray
    tom_mask: np.ndarray | None
    depth_m: np.ndarray


class RepairStream:
    """Give it one camera's frames in order. Only what repair replaces is steadied: readings stay as they are.

    `options` are those of `Predictor.repair`, and hold for every frame.
    """

    def __init__(self, predictor: Predictor, **options: Any) -> None:
        self._predictor, self._options = predictor, options
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._grid = np.dstack(np.meshgrid(*map(np.arange, REPAIR_SIZE))).astype(np.float32)
        self._last: _Frame | None = None

    def reset(self) -> None:
        """Forget the past, as after a jump in time."""
        self._last = None

    def _carried(self, last: _Frame, grey: np.ndarray) -> tuple[_Frame, np.ndarray]:
        """The last frame moved to where this one shows its things, and how much of it to keep at each pixel."""
        origins = self._grid + self._flow.calc(grey, last.grey, None)  # type: ignore[call-overload]
        moved = _Frame(
            cv2.remap(last.grey, origins, None, cv2.INTER_LINEAR),
            None if last.tom_mask is None else cv2.remap(last.tom_mask, origins, None, cv2.INTER_LINEAR),
            cv2.remap(last.depth_m, origins, None, cv2.INTER_NEAREST),
        )
        unlike = cv2.blur(np.square(cv2.absdiff(grey, moved.grey) / np.float32(_SAME_GREY)), (5, 5))
        # Much of a bare wall looks the same after a cut.
        memory = _MEMORY * np.exp(-unlike) * (np.mean(unlike > 1) < 0.4)
        return moved, memory.astype(np.float32)

    def __call__(self, photo: Source, depth: Source, **options: Any) -> Repair:
        """As `Predictor.repair`."""
        prediction = photo if isinstance(photo, Prediction) else self._predictor.predict(photo)
        small = cv2.resize(prediction.photo.pixels, REPAIR_SIZE, interpolation=cv2.INTER_AREA)
        grey, coarse = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), prediction.coarse_mask
        tom_mask = None if coarse is None else resize_map(coarse, REPAIR_SIZE)
        carried = self._last and self._carried(self._last, grey)
        if carried and tom_mask is not None and carried[0].tom_mask is not None:
            tom_mask = tom_mask + 0.7 * carried[1] * (carried[0].tom_mask - tom_mask)
        repair = self._predictor.repair(replace(prediction, coarse_mask=tom_mask), depth, **self._options | options)
        if carried:
            repair = _drawn_toward(repair, carried[0].depth_m, carried[1])
        self._last = _Frame(grey, tom_mask, resize_map(repair.depth_m, REPAIR_SIZE, nearest=True))
        return repair


def _drawn_toward(repair: Repair, past_m: np.ndarray, memory: np.ndarray) -> Repair:
    """The readings that were kept say how far the camera has come since, which the past is first moved by."""
    replaced = repair.replaced
    now_m, is_replaced = (resize_map(maps, REPAIR_SIZE, nearest=True) for maps in (repair.depth_m, replaced.view("u1")))
    both = (now_m > 0) & (past_m > 0)
    gap = np.log(np.divide(past_m, now_m, out=np.ones_like(now_m), where=both))
    gap -= fill_smoothly(gap, (both & (is_replaced == 0) & (np.abs(gap) < _SAME_DEPTH)) / 16)
    pull = both * is_replaced * memory * gap * np.exp(-np.square(gap / _SAME_DEPTH))
    factor = cv2.resize(np.exp(pull), repair.depth_m.shape[::-1])
    return replace(repair, depth_m=np.where(replaced, repair.depth_m * factor, repair.depth_m))
