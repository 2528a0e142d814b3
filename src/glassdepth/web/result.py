"""From one photo and the page's settings to what the page shows."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from glassdepth.errors import GlassdepthError, describe
from glassdepth.files.cameras import StatedCamera, depth_unit
from glassdepth.files.maps import load_depth
from glassdepth.files.photos import Photo
from glassdepth.inference.outputs import CameraChoice
from glassdepth.inference.prediction import Prediction
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.repairing import Repair

# The library's messages name the command line's options. Here they are controls.
_CONTROLS = {
    r"(state|give) [\w ]+ with --unit(, such as [\w ]+)?": "choose the right one under “Sensor unit”",
    r"pass --trust-depth": "switch on “Trust the sensor’s map”",
    r"give either known distances, or both a near and a far one": "fill in both Nearest and Farthest, or neither",
    r"--near and --far, or --distances( \(.*\))?": "Nearest and Farthest",
    r" ?--[a-z-]+": " the setting",
}


def in_the_pages_words(error: BaseException, folder: Path) -> str:
    """Uploads lie each in a numbered folder of `folder`, which means nothing to whoever sent them."""
    message = re.sub(re.escape(str(folder)) + r"[/\\]\w+[/\\]\d+[/\\]", "", describe(error))
    for option, control in _CONTROLS.items():
        message = re.sub(option, control, message)
    return message


@dataclass(frozen=True)
class Subject:
    name: str
    photo: Photo
    sensor: Path | None = None
    camera: StatedCamera | None = None
    predictions: dict[bool, Prediction] = field(default_factory=dict)
    """By whether they have high detail, so that no other setting runs the network again."""


@dataclass
class Settings:
    field_of_view: float | None = None
    near_m: float | None = None
    far_m: float | None = None
    high_detail: bool = False
    unit: str = "auto"
    trusted: bool = False
    fill_all: bool = False


@dataclass(frozen=True)
class Result:
    name: str
    prediction: Prediction
    sensor_m: np.ndarray | None = None
    assumed_unit: str | None = None
    repair: Repair | None = None
    fault: GlassdepthError | None = None
    """Why a setting or the sensor's map could not be used. The rest is shown all the same."""

    @property
    def depth_m(self) -> np.ndarray | None:
        """The best that there is."""
        return self.repair.depth_m if self.repair else self.prediction.depth_m


def compute(predictor: Predictor, subject: Subject, settings: Settings) -> Result:
    if (high := settings.high_detail) not in subject.predictions:
        subject.predictions[high] = predictor.predict(subject.photo, detail="high" if high else "normal")
    result, camera = Result(subject.name, subject.predictions[high]), subject.camera
    try:
        if settings.field_of_view is not None and not 1 <= settings.field_of_view <= 170:
            raise GlassdepthError("a field of view lies between 1° and 170°")
        choice = CameraChoice(None if settings.field_of_view else camera, settings.field_of_view)
        result = replace(result, prediction=choice.applied(result.prediction))
        if settings.near_m is not None or settings.far_m is not None:
            anchored = result.prediction.anchored(near_m=settings.near_m, far_m=settings.far_m, unit="m")
            result = replace(result, prediction=anchored)
        if subject.sensor:
            unit = depth_unit(camera, None if settings.unit == "auto" else settings.unit)
            sensor = load_depth(subject.sensor, unit)
            result = replace(result, sensor_m=sensor.metres, assumed_unit=sensor.assumed_unit)
            repair = predictor.repair(
                result.prediction, subject.sensor, unit=unit, trusted=settings.trusted, fill_all=settings.fill_all
            )
            result = replace(result, repair=repair)
    except GlassdepthError as fault:
        result = replace(result, fault=fault)
    return result


def assumptions(result: Result) -> list[str]:
    """What was estimated or assumed, and what was measured."""
    prediction = result.prediction
    origin = {"given": "as you gave it", "exif": "from the photo’s EXIF"}.get(prediction.focal_source)
    degrees = prediction.camera.field_of_view(prediction.photo.size[0])
    scale = {
        "estimated": "Metres are estimated from how large things look.",
        "distances": "Metres follow the distances that you gave.",
        None: "This model gives no metres until you fill in Nearest and Farthest.",
    }[prediction.scale_source]
    said = [f"The field of view is {degrees:.0f}°, {origin or prediction.focal_source}."]
    if repair := result.repair:
        scale = f"Metres are the sensor’s: {repair.filled.mean():.1%} filled, {repair.overruled.mean():.1%} overruled."
    if result.assumed_unit:
        said.append(
            f"The sensor’s map is assumed to be in {'metres' if result.assumed_unit == 'm' else 'millimetres'}."
        )
    return [*said, scale]
