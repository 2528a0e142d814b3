"""The things that can be scored: models, files of predictions, and repairs of the sensor's depth."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from glassdepth.choices import Quantity
from glassdepth.datasets.sample import SKY_DEPTH_M, Entry, Sample
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.discovery import files_by_stem
from glassdepth.files.maps import MAP_SUFFIXES, load_depth, read_map
from glassdepth.files.units import Unit, assumption
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.filling import nearest_known
from glassdepth.inference.prediction import Prediction
from glassdepth.inference.predictor import Predictor
from glassdepth.notices import announce


@dataclass(frozen=True)
class Answer:
    values: np.ndarray
    quantity: Quantity = "disparity"
    tom_probability: np.ndarray | None = None
    prediction: Prediction | None = None
    estimated_camera: Camera | None = None


@dataclass(frozen=True)
class Contestant:
    name: str
    answer: Callable[[Entry, Sample], Answer]
    predictor: Predictor | None = None
    """The model behind the answers, which knows how many of them to have under way."""


def _photo_of(sample: Sample) -> Path | np.ndarray:
    """A path is passed on as it is, so that it is decoded no larger, and no sooner, than it is needed."""
    return sample.colour if isinstance(sample.colour, Path) else sample.photo()


def _answer_of(prediction: Prediction, camera: Camera | None) -> Answer:
    estimated = prediction.camera if prediction.focal_source == "estimated" else None
    prediction = prediction.with_camera(camera) if camera else prediction
    # The truth says which pixels count, so the answer is given for all of them.
    prediction = replace(prediction, photo=replace(prediction.photo, opaque=None, box=None))
    values = 1 / prediction.disparity.clip(1 / SKY_DEPTH_M) if prediction.is_metric else prediction.disparity
    return Answer(values, "depth" if prediction.is_metric else "disparity", prediction.tom_mask, prediction, estimated)


def from_model(predictor: Predictor, brackets: Sequence[Entry] = (), hide_camera: bool = False) -> Contestant:
    """With `brackets`, each entry is answered from the fusion of all those in its scene."""
    lock = Lock()

    @lru_cache(maxsize=2)
    def fused(scene: str) -> Prediction:
        return predictor.predict([_photo_of(entry.load()) for entry in brackets if entry.scene == scene])

    def answer(entry: Entry, sample: Sample) -> Answer:
        with lock if brackets else nullcontext():
            prediction = fused(entry.scene) if brackets else predictor.predict(_photo_of(sample))
        return _answer_of(prediction, None if hide_camera else sample.camera)

    name = predictor.source.name + (f" mending {predictor.base.source.name}" if predictor.base else "")
    return Contestant(name + (" + fusion" if brackets else ""), answer, None if brackets else predictor)


def from_files(
    folder: Path, quantity: Quantity, entries: Sequence[Entry], unit: Unit | None, is_affine: bool
) -> Contestant:
    """`<name>.npy`, `.png`, `.tiff` or `.exr` at any size, or what `predict` and `repair` wrote.

    Depth that `is_affine` has no unit, and may well be 0 or negative.
    """
    found = files_by_stem(folder, MAP_SUFFIXES)

    def path_of(name: str) -> Path:
        stem = name if name in found else f"{name}.{quantity}"
        if stem not in found:
            raise GlassdepthError(f"{folder}: has no prediction for {name}")
        paths = [path for path in found[stem] if path.suffix == ".npy"] or found[stem]
        if len(paths) > 1:
            raise GlassdepthError(f"{folder} has several files for {stem}; keep one")
        return paths[0]

    paths = {entry.name: path_of(entry.name) for entry in entries}
    in_metres = quantity == "depth" and not is_affine
    if in_metres and (first := load_depth(paths[entries[0].name], unit)).assumed_unit:
        announce(f"{folder}: {assumption(first.assumed_unit, first.metres, '--predictions-unit')}")

    def answer(entry: Entry, _sample: Sample) -> Answer:
        with naming_errors(paths[entry.name]):
            values = read_map(paths[entry.name])
            if not np.isfinite(values).all():
                raise GlassdepthError("has values that are not finite")
            mask = found.get(f"{entry.name}.mask")
            probability = read_map(mask[0]) / np.float32(255) if mask else None
            values = load_depth(paths[entry.name], unit).metres if in_metres else values.astype(np.float32)
            return Answer(values, quantity, probability)

    return Contestant(str(folder), answer)


def _sensor_of(entry: Entry, sample: Sample) -> np.ndarray:
    if sample.sensor_depth_m is None:
        raise GlassdepthError(f"{entry.name}: has no sensor depth to repair; the folder needs depth_sensor/")
    return sample.sensor_depth_m


def from_repair(predictor: Predictor) -> Contestant:
    def answer(entry: Entry, sample: Sample) -> Answer:
        sensor_m = _sensor_of(entry, sample)
        with naming_errors(entry.name):
            # A pair that repair would refuse must count against it, not end the run.
            repair = predictor.repair(sample.photo(), sensor_m, unit="m", camera=sample.camera, trusted=True)
            return Answer(repair.depth_m, "depth")

    return Contestant(f"repair by {predictor.source.name}", answer, predictor)


def _filled(entry: Entry, sample: Sample) -> Answer:
    sensor_m = _sensor_of(entry, sample)
    return Answer(nearest_known(sensor_m, sensor_m > 0)[0], "depth")


REPAIR_BASELINES = [
    Contestant("sensor", lambda entry, sample: Answer(_sensor_of(entry, sample), "depth")),
    Contestant("holes filled", _filled),
]
