"""Disparity for video. The model still sees one frame at a time."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.arrays import is_path
from glassdepth.files.atomic import write_json
from glassdepth.files.discovery import Job
from glassdepth.files.maps import write_disparity_png
from glassdepth.files.photos import Photo
from glassdepth.files.previews import display_range
from glassdepth.files.video_reading import Timing, read_video
from glassdepth.files.video_writing import write_video
from glassdepth.inference.outputs import CameraChoice, save_prediction
from glassdepth.inference.prediction import Prediction
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.steadying import Steadier
from glassdepth.notices import track

Limits = tuple[float, float]


@dataclass(frozen=True)
class VideoFrame:
    prediction: Prediction
    shot: int
    timing: Timing
    is_blank: bool = False


def predict_video(predictor: Predictor, path: str | os.PathLike[str]) -> Iterator[VideoFrame]:
    """Each frame's prediction, steadied within a shot. Memory does not grow with the video's length."""
    if not is_path(path):
        raise GlassdepthError(f"a video must be a path, not {type(path).__name__}")
    steadier, shot = Steadier(), 0
    outcomes = predictor.overlapped(lambda frame: predictor.predict(frame[0]), read_video(Path(path)))
    for (photo, timing), outcome in outcomes:
        prediction = outcome.result()
        fit = steadier.fit(photo.pixels, prediction.coarse_disparity)
        shot += fit.starts_shot
        if not prediction.is_metric:
            prediction = replace(prediction, coarse_disparity=fit.scale * prediction.coarse_disparity + fit.shift)
        yield VideoFrame(prediction, shot, timing, fit.is_blank)


@dataclass
class _Waiting:
    """A shot's range is known only at its end, so the small maps wait on disk for a second pass."""

    file: IO[bytes]
    frames: list[VideoFrame] = field(default_factory=list)
    """Without their maps."""
    shown: dict[int, Limits] = field(default_factory=dict)
    whole: dict[int, Limits] = field(default_factory=dict)

    def add(self, frame: VideoFrame) -> None:
        prediction, photo = frame.prediction, frame.prediction.photo
        values, scene = prediction.coarse_disparity, photo.scene(prediction.coarse_disparity.shape[::-1])
        for array in (values, np.ones((1, 1), bool) if scene is None else scene):
            np.save(self.file, array)
        self.whole[frame.shot] = _widened(self.whole.get(frame.shot), (float(values.min()), float(values.max())))
        if not frame.is_blank:
            self.shown[frame.shot] = _widened(self.shown.get(frame.shot), display_range(values, scene))
        nothing = np.empty(0)
        bare = Photo(nothing, photo.size, pixel_aspect=photo.pixel_aspect)
        self.frames.append(replace(frame, prediction=Prediction(bare, nothing, None, prediction.preprocessing)))

    def replay(self) -> Iterator[VideoFrame]:
        self.file.seek(0)
        for frame in self.frames:
            values, scene = np.load(self.file), np.load(self.file)
            photo = replace(frame.prediction.photo, pixels=scene, opaque=None if scene.all() else scene)
            yield replace(frame, prediction=replace(frame.prediction, photo=photo, coarse_disparity=values))


def _widened(limits: Limits | None, more: Limits) -> Limits:
    return (min(limits[0], more[0]), max(limits[1], more[1])) if limits else more


def save_video(job: Job, predictor: Predictor, formats: Collection[str], camera: CameraChoice) -> None:
    """Write `<stem>.frames/<number>.*` and `<stem>.preview.mp4`."""
    formats, folder = set(formats or {"npy", "mask", "preview"}), job.output(".frames")
    later = formats & ({"preview"} if predictor.gives_metres else {"preview", "png16"})
    with TemporaryFile(dir=job.stem.parent) as file:
        waiting = _Waiting(file)
        for number, frame in enumerate(track(predict_video(predictor, job.source), job.source.name, None)):
            if formats - later:
                save_prediction(replace(job, stem=folder / f"{number:06d}"), frame.prediction, formats - later, camera)
            waiting.add(frame)
        if not waiting.frames:
            raise GlassdepthError(f"{job.source}: has no frames")
        listing = [
            {"shot": one.shot, "time_s": float(one.timing.start * one.timing.time_base)} for one in waiting.frames
        ]
        write_json(folder / "frames.json", {"version": 1, "frame_rate": str(frame.timing.rate), "frames": listing})
        for number, frame in enumerate(waiting.replay() if "png16" in later else ()):
            write_disparity_png(
                folder / f"{number:06d}.disparity.png", frame.prediction.disparity, waiting.whole[frame.shot]
            )
        if "preview" in later:
            first = waiting.frames[0].prediction.photo
            pictures = (
                (cv2.resize(frame.prediction.preview(waiting.shown.get(frame.shot)), first.size), frame.timing)
                for frame in waiting.replay()
            )
            with naming_errors("the preview"):
                write_video(job.output(".preview.mp4"), pictures, first.pixel_aspect)
