"""Disparity for video. The model still sees one frame at a time."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.arrays import is_path
from glassdepth.files.atomic import write_json
from glassdepth.files.discovery import Job
from glassdepth.files.photos import Photo
from glassdepth.files.video_reading import Timing, read_video
from glassdepth.files.video_writing import write_video
from glassdepth.inference.outputs import CameraChoice, save_disparity, save_prediction
from glassdepth.inference.prediction import Prediction
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.steadying import Steadier
from glassdepth.network.spec import Outputs
from glassdepth.notices import track

Limits = tuple[float, float]
_FRAMES_FOR_THE_CAMERA = 9


@dataclass(frozen=True)
class VideoFrame:
    prediction: Prediction
    shot: int
    timing: Timing
    is_blank: bool = False


def _steadied(predictor: Predictor, path: Path) -> Iterator[VideoFrame]:
    steadier, shot = Steadier(), 0
    outcomes = predictor.overlapped(lambda frame: predictor.predict(frame[0]), read_video(path))
    for (photo, timing), outcome in outcomes:
        prediction = outcome.result()
        # Depth over focal length is steadied, since the estimate of the focal length will be replaced.
        gain = prediction.camera.fy / photo.size[1] if prediction.scales_with_focal else 1
        fit = steadier.fit(photo.pixels, gain * prediction.coarse_disparity)
        shot += fit.starts_shot
        if prediction.scales_with_focal or not prediction.is_metric:
            values = fit.scale * prediction.coarse_disparity + fit.shift / gain
            nearest_zero = prediction.coarse_disparity / 2 if prediction.is_metric else -np.inf
            prediction = replace(prediction, coarse_disparity=np.maximum(values, nearest_zero))
        yield VideoFrame(prediction, shot, timing, fit.is_blank)


def predict_video(predictor: Predictor, path: str | os.PathLike[str]) -> Iterator[VideoFrame]:
    """Each frame's prediction, steadied and with one camera within a shot. Memory does not grow with the length."""
    if not is_path(path):
        raise GlassdepthError(f"a video must be a path, not {type(path).__name__}")
    for _, shot in groupby(_steadied(predictor, Path(path)), lambda frame: (frame.shot, frame.prediction.photo.size)):
        first = [*islice(shot, _FRAMES_FOR_THE_CAMERA)]
        seen = [frame for frame in first if not frame.is_blank] or first
        middle = sorted((frame.prediction for frame in seen), key=lambda one: one.camera.fy)[len(seen) // 2]
        for frame in chain(first, shot):
            yield replace(frame, prediction=frame.prediction.with_camera(middle.camera, middle.focal_source))


@dataclass
class _Waiting:
    """A shot's range is known only at its end, so the small maps wait on disk for a second pass."""

    file: IO[bytes]
    keeps_outlines: bool
    """Whether disparity must come back as sharp as it went in. It then waits at the photo's size."""
    frames: list[VideoFrame] = field(default_factory=list)
    """Without their maps."""
    shown: dict[int, Limits] = field(default_factory=dict)
    whole: dict[int, Limits] = field(default_factory=dict)

    def add(self, frame: VideoFrame) -> None:
        prediction, nothing = frame.prediction, np.empty(0)
        values, sky = prediction.coarse_disparity, prediction.further.sky_logits
        if self.keeps_outlines and prediction.further.edges is not None:
            values, solid = prediction.disparity, prediction.solid(prediction.photo.size)
            sky = None if solid is None else np.where(solid, np.int8(-9), np.int8(9))
        scene = prediction.photo.scene(values.shape[::-1])
        for array in (values, np.ones((1, 1), bool) if scene is None else scene, -np.ones(1) if sky is None else sky):
            np.save(self.file, array)
        lowest = 0.0 if sky is not None and sky.max() > 0 else float(values.min())
        self.whole[frame.shot] = _widened(self.whole.get(frame.shot), (lowest, float(values.max())))
        if not frame.is_blank:
            self.shown[frame.shot] = _widened(self.shown.get(frame.shot), prediction.display_range())
        photo = Photo(nothing, prediction.photo.size, pixel_aspect=prediction.photo.pixel_aspect)
        further = Outputs(focal=prediction.further.focal)
        bare = replace(prediction, photo=photo, coarse_disparity=nothing, coarse_mask=None, further=further)
        self.frames.append(replace(frame, prediction=bare))

    def replay(self) -> Iterator[VideoFrame]:
        self.file.seek(0)
        for frame in self.frames:
            bare, (values, scene, sky) = frame.prediction, (np.load(self.file) for _ in range(3))
            photo = replace(bare.photo, pixels=scene, opaque=None if scene.all() else scene)
            further = replace(bare.further, sky_logits=sky)
            yield replace(frame, prediction=replace(bare, photo=photo, coarse_disparity=values, further=further))


def _widened(limits: Limits | None, more: Limits) -> Limits:
    return (min(limits[0], more[0]), max(limits[1], more[1])) if limits else more


def save_video(job: Job, predictor: Predictor, formats: Collection[str], camera: CameraChoice) -> None:
    """Write `<stem>.frames/<number>.*` and `<stem>.preview.mp4`."""
    formats, folder = set(formats or {"npy", "mask", "preview"}), job.output(".frames")
    with TemporaryFile(dir=job.stem.parent) as file:
        waiting = _Waiting(file, "png16" in formats)
        for number, frame in enumerate(track(predict_video(predictor, job.source), job.source.name, None)):
            prediction = camera.applied(frame.prediction)
            if at_once := formats - {"preview"}:
                save_prediction(replace(job, stem=folder / f"{number:06d}"), prediction, at_once, disparity_png=False)
            waiting.add(replace(frame, prediction=prediction))
        if not waiting.frames:
            raise GlassdepthError(f"{job.source}: has no frames")
        listing = [
            {"shot": one.shot, "time_s": float(one.timing.start * one.timing.time_base)} for one in waiting.frames
        ]
        write_json(folder / "frames.json", {"version": 1, "frame_rate": str(frame.timing.rate), "frames": listing})
        for number, frame in enumerate(waiting.replay() if "png16" in formats else ()):
            named = replace(job, stem=folder / f"{number:06d}")
            save_disparity(named, frame.prediction, {"png16"}, waiting.whole[frame.shot])
        if "preview" in formats:
            first = waiting.frames[0].prediction.photo
            pictures = (
                (cv2.resize(frame.prediction.preview(waiting.shown.get(frame.shot)), first.size), frame.timing)
                for frame in waiting.replay()
            )
            with naming_errors("the preview"):
                write_video(job.output(".preview.mp4"), pictures, first.pixel_aspect)
