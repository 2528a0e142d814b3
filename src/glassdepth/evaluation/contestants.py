"""The things that can be scored: models, files of predictions, and repairs of the sensor's depth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from glassdepth.datasets.sample import Entry, Sample
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.discovery import files_by_stem, only_file
from glassdepth.files.maps import MAP_SUFFIXES, read_map, to_metres
from glassdepth.files.photos import PhotoSource
from glassdepth.geometry.filling import fill_nearest
from glassdepth.inference.predictor import Predictor
from glassdepth.model.source import Quantity


@dataclass(frozen=True)
class Answer:
    values: np.ndarray
    quantity: Quantity = "disparity"
    tom_probability: np.ndarray | None = None


@dataclass(frozen=True)
class Contestant:
    name: str
    answer: Callable[[Entry, Sample], Answer]
    predictor: Predictor | None = None
    """The model behind the answers, which knows how many of them to have under way."""


def _photo_of(sample: Sample) -> Path | np.ndarray:
    """A path is passed on as it is, so that it is decoded no larger, and no sooner, than it is needed."""
    return sample.colour if isinstance(sample.colour, Path) else sample.photo()


def from_model(predictor: Predictor, brackets: Sequence[Entry] = ()) -> Contestant:
    """With `brackets`, each entry is answered from the fusion of all those in its scene."""

    def predict(source: PhotoSource | Sequence[PhotoSource]) -> Answer:
        prediction = predictor.predict(source)
        if prediction.depth_m is not None:
            return Answer(prediction.depth_m, "depth", prediction.tom_mask)
        return Answer(prediction.disparity, "disparity", prediction.tom_mask)

    lock = Lock()

    @lru_cache(maxsize=2)
    def fused(scene: str) -> Answer:
        return predict([_photo_of(entry.load()) for entry in brackets if entry.scene == scene])

    def answer(entry: Entry, sample: Sample) -> Answer:
        if not brackets:
            return predict(_photo_of(sample))
        with lock:
            return fused(entry.scene)

    name = predictor.source.name + (f" mending {predictor.base.source.name}" if predictor.base else "")
    return Contestant(name + (" + fusion" if brackets else ""), answer, None if brackets else predictor)


def from_files(folder: Path, quantity: Quantity, entries: Sequence[Entry]) -> Contestant:
    """`<name>.npy`, `.png`, `.tiff` or `.exr` at any size, or what `predict` and `repair` wrote."""
    found = files_by_stem(folder, MAP_SUFFIXES)

    def path_of(name: str) -> Path:
        stem = name if name in found else f"{name}.{quantity}"
        if stem not in found:
            raise GlassdepthError(f"{folder}: has no prediction for {name}")
        return next((path for path in found[stem] if path.suffix == ".npy"), None) or only_file(found, stem, folder)

    paths = {entry.name: path_of(entry.name) for entry in entries}

    def answer(entry: Entry, _sample: Sample) -> Answer:
        with naming_errors(paths[entry.name]):
            values = read_map(paths[entry.name])
            if not np.isfinite(values).all():
                raise GlassdepthError("has values that are not finite")
            mask = found.get(f"{entry.name}.mask")
            probability = read_map(mask[0]) / np.float32(255) if mask else None
            return Answer(
                to_metres(values) if quantity == "depth" else values.astype(np.float32), quantity, probability
            )

    return Contestant(str(folder), answer)


def _sensor_of(entry: Entry, sample: Sample) -> np.ndarray:
    if sample.sensor_depth_m is None:
        raise GlassdepthError(f"{entry.name}: has no sensor depth to repair; the folder needs depth_sensor/")
    return sample.sensor_depth_m


def from_repair(predictor: Predictor) -> Contestant:
    def answer(entry: Entry, sample: Sample) -> Answer:
        sensor_m = _sensor_of(entry, sample)
        with naming_errors(entry.name):
            return Answer(predictor.repair(sample.photo(), sensor_m, camera=sample.camera).depth_m, "depth")

    return Contestant(f"repair by {predictor.source.name}", answer, predictor)


def _filled(entry: Entry, sample: Sample) -> Answer:
    sensor_m = _sensor_of(entry, sample)
    return Answer(fill_nearest(sensor_m, sensor_m > 0), "depth")


REPAIR_BASELINES = [
    Contestant("sensor", lambda entry, sample: Answer(_sensor_of(entry, sample), "depth")),
    Contestant("holes filled", _filled),
]
