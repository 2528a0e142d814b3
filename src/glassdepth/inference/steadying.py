"""Tells a video's shots apart, and keeps the scale and shift of its disparity from flickering."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from glassdepth.files.maps import resize_map
from glassdepth.files.previews import display_range
from glassdepth.geometry.alignment import moment_fit

_SIDE = 160
_SAME_SHOT_CORRELATION = 0.7
# A dissolve is found against a frame from before it, as long as the camera has moved little since.
_DISSOLVED_CORRELATION, _REMEMBERED_FRAMES, _REMEMBERED_TRAVEL = 0.55, 60, 0.05
_BLANK_CONTRAST, _BARE_DIFFERENCE = 6, 14
# Corrections are shares of the map's range. Up to this one they only fade slowly.
_HARMLESS, _KEPT_A_FRAME = 0.05, 0.9
# What is beyond it shrinks by so much for each frame, and for each frame's width of motion.
_GIVES_WAY, _GIVES_WAY_TO_MOTION = 0.003, 4.0


@dataclass(frozen=True)
class Steadied:
    scale: float = 1.0
    shift: float = 0.0
    starts_shot: bool = False
    is_blank: bool = False
    """As in the depth of a fade, where the model has nothing to go by."""


@dataclass(frozen=True)
class _Match:
    origins: np.ndarray
    seen: np.ndarray
    likeness: float
    """Of the detail, as a correlation."""
    difference: float
    """In grey levels."""
    motion: float
    """In frame widths."""

    def is_unlike(self, least_likeness: float) -> bool:
        """A bare wall has no detail to be alike in."""
        return self.likeness < least_likeness and self.difference > _BARE_DIFFERENCE


class Steadier:
    """Matches each frame's disparity to the last one's over pixels that optical flow pairs up.

    Depth really changes as a camera moves, so a chain of such fits would drift without bound. All but a small
    correction therefore gives way faster than motion can build it up, and a view that returns gets its values again.
    """

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._grid = np.dstack(np.meshgrid(np.arange(_SIDE), np.arange(_SIDE))).astype(np.float32)
        self._window = cv2.createHanningWindow((_SIDE, _SIDE), cv2.CV_32F)
        self._shot: deque[tuple[np.ndarray, float]] = deque(maxlen=_REMEMBERED_FRAMES)
        """Its last frames, each with how far the camera had travelled."""
        self._last_disparity: np.ndarray | None = None

    def _match(self, grey: np.ndarray, earlier: np.ndarray) -> _Match:
        """Flow can bend one room's broad shading into another's, but not its detail."""
        # On its own the flow loses a pan of a tenth of the frame.
        pan, _ = cv2.phaseCorrelate(grey.astype(np.float32), earlier.astype(np.float32), self._window)
        flow = self._flow.calc(grey, earlier, np.full_like(self._grid, pan))
        origins = self._grid + flow
        seen = ((origins >= 0) & (origins <= _SIDE - 1)).all(2)
        warped, motion = cv2.remap(earlier, origins, None, cv2.INTER_LINEAR), float(np.hypot(*flow.T).mean()) / _SIDE
        if seen.mean() <= 0.5:
            return _Match(origins, seen, 0.0, 255.0, motion)
        one, other = (
            (cv2.blur(values.astype(np.float32), (3, 3)) - cv2.blur(values, (13, 13)))[seen]
            for values in (grey, warped)
        )
        likeness = one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-6)
        return _Match(origins, seen, float(likeness), float(np.abs(grey.astype(int) - warped)[seen].mean()), motion)

    def _continuation(self, grey: np.ndarray) -> _Match | None:
        if not self._shot:
            return None
        last, travel = self._shot[-1]
        if (match := self._match(grey, last)).is_unlike(_SAME_SHOT_CORRELATION):
            return None
        while travel - self._shot[0][1] > _REMEMBERED_TRAVEL:
            self._shot.popleft()
        has_dissolved = len(self._shot) > 1 and self._match(grey, self._shot[0][0]).is_unlike(_DISSOLVED_CORRELATION)
        return None if has_dissolved else match

    def fit(self, pixels: np.ndarray, disparity: np.ndarray) -> Steadied:
        grey = cv2.cvtColor(cv2.resize(pixels, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
        if grey.std() < _BLANK_CONTRAST:
            self._last_disparity = None
            return Steadied(is_blank=True)
        # A change of exposure is no cut.
        grey = cv2.addWeighted(grey, 48 / grey.std(), grey, 0, 128 - 48 * grey.mean() / grey.std())
        small, fit = resize_map(disparity, (_SIDE, _SIDE)), Steadied()
        if (match := self._continuation(grey)) is None:
            fit = Steadied(starts_shot=bool(self._shot))
            self._shot.clear()
        elif self._last_disparity is not None:
            before = cv2.remap(self._last_disparity, match.origins, None, cv2.INTER_LINEAR)
            fit = _eased(*moment_fit(small[match.seen], before[match.seen]), small, match.motion)
        self._shot.append((grey, self._shot[-1][1] + match.motion if match else 0.0))
        self._last_disparity = fit.scale * small + fit.shift
        return fit


def _eased(scale: float, shift: float, disparity: np.ndarray, motion: float) -> Steadied:
    low, high = display_range(disparity)
    moved = max(abs((scale - 1) * value + shift) for value in (low, high)) / (high - low + 1e-12)
    excess = max(0.0, moved - _HARMLESS - _GIVES_WAY - _GIVES_WAY_TO_MOTION * motion)
    kept = (_KEPT_A_FRAME * min(moved, _HARMLESS) + excess) / (moved + 1e-12)
    return Steadied(1 + kept * (scale - 1), kept * shift)
