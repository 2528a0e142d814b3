"""Disparity for video. The model still sees one frame at a time; this keeps its scale and shift from wandering."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.files.atomic import write_json
from glassdepth.files.discovery import Job
from glassdepth.files.maps import resize_map
from glassdepth.files.previews import colourise, display_range
from glassdepth.files.video import Timing, read_video, write_video
from glassdepth.geometry.alignment import moment_fit
from glassdepth.inference.outputs import save_prediction
from glassdepth.inference.prediction import Prediction
from glassdepth.inference.predictor import Predictor
from glassdepth.notices import track

_FLOW_SIZE = (160, 160)
_SAME_SHOT_CORRELATION = 0.7


class Steadier:
    """Matches each frame's disparity to the last one's over pixels that optical flow pairs up."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._grid = np.dstack(np.meshgrid(*map(np.arange, _FLOW_SIZE))).astype(np.float32)
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def fit(self, pixels: np.ndarray, disparity: np.ndarray) -> tuple[float, float] | None:
        """The scale and shift for this frame, or None if it starts a shot."""
        grey = cv2.cvtColor(cv2.resize(pixels, _FLOW_SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2GRAY)
        small, fit = resize_map(disparity, _FLOW_SIZE), None
        if self._last:
            origins = self._grid + self._flow.calc(grey, self._last[0], None)
            seen = ((origins >= 0) & (origins <= np.array(_FLOW_SIZE) - 1)).all(2)
            old_grey, old_disparity = (cv2.remap(values, origins, None, cv2.INTER_LINEAR) for values in self._last)
            if seen.mean() > 0.5 and _looks_alike(grey, old_grey, seen):
                fit = moment_fit(small[seen], old_disparity[seen])
        self._last = grey, fit[0] * small + fit[1] if fit else small
        return fit


def _looks_alike(first: np.ndarray, second: np.ndarray, seen: np.ndarray) -> bool:
    """Flow can bend one room's broad shading into another's, but not its detail. A change of exposure is no cut."""
    if np.abs(first.astype(int) - second)[seen].mean() < 3:
        return True
    one, other = (
        (cv2.blur(grey.astype(np.float32), (3, 3)) - cv2.blur(grey, (13, 13)))[seen] for grey in (first, second)
    )
    return bool(one @ other > _SAME_SHOT_CORRELATION * np.linalg.norm(one) * np.linalg.norm(other))


@dataclass(frozen=True)
class VideoFrame:
    prediction: Prediction
    shot: int
    timing: Timing


def predict_video(predictor: Predictor, path: str | Path) -> Iterator[VideoFrame]:
    """Each frame's prediction, on one scale and shift within a shot. Memory does not grow with the video's length."""
    steadier, shot = Steadier(), -1
    outcomes = predictor.overlapped(lambda frame: predictor.predict(frame[0]), read_video(Path(path)))
    for (pixels, timing), outcome in outcomes:
        prediction = outcome.result()
        fit = steadier.fit(pixels, prediction.coarse_disparity)
        shot += fit is None
        if fit and not prediction.is_metric:
            prediction = replace(prediction, coarse_disparity=fit[0] * prediction.coarse_disparity + fit[1])
        yield VideoFrame(prediction, shot, timing)


def save_video(job: Job, predictor: Predictor, formats: Collection[str] = ()) -> None:
    """Write `<stem>.frames/<number>.*` and `<stem>.preview.mp4`."""
    formats = formats or {"npy", "mask", "preview"}
    folder, frames = job.output(".frames"), []
    ranges: dict[int, tuple[float, float]] = {}
    job.stem.parent.mkdir(parents=True, exist_ok=True)
    # A shot's display range is known only at its end, so the small maps wait on disk for a second pass.
    with TemporaryFile(dir=job.stem.parent) as waiting:
        for number, frame in enumerate(track(predict_video(predictor, job.source), job.source.name, None)):
            if lossless := set(formats) - {"preview"}:
                save_prediction(replace(job, stem=folder / f"{number:06d}"), frame.prediction, lossless)
            np.save(waiting, frame.prediction.coarse_disparity)
            limits = (*display_range(frame.prediction.coarse_disparity), *ranges.get(frame.shot, ()))
            ranges[frame.shot] = min(limits), max(limits)
            frames.append((frame.shot, frame.timing))
        if not frames:
            raise GlassdepthError(f"{job.source}: has no frames")
        listing = [{"shot": shot, "time_s": float(timing.start * timing.time_base)} for shot, timing in frames]
        write_json(folder / "frames.json", {"version": 1, "frame_rate": str(frame.timing.rate), "frames": listing})
        if "preview" in formats:
            waiting.seek(0)
            size = frame.prediction.photo.size
            pictures = (
                (cv2.resize(colourise(np.load(waiting), ranges[shot]), size), timing) for shot, timing in frames
            )
            write_video(job.output(".preview.mp4"), pictures)
