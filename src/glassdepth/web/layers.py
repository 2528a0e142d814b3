"""The pictures that a result can be seen as, each with its legend."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from glassdepth.files.maps import resize_map
from glassdepth.files.previews import coloured, colourise, display_range, normals_picture, tint
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import scaled_size
from glassdepth.inference.repairing import Repair
from glassdepth.web.result import Result

Size = tuple[int, int]
_SHOWN_PX = 1400
_UNKNOWN, _FILLED, _OVERRULED, _TINT = (110, 120, 130), (0, 230, 255), (255, 60, 160), (0, 230, 255)


@dataclass(frozen=True)
class Layer:
    meaning: str
    draw: Callable[[], np.ndarray]
    ramp: tuple[str, str] | None = None
    """What the two ends of the colour scale stand for."""
    keys: tuple[tuple[tuple[int, int, int], str], ...] = ()
    beside: str = "Photo"
    """The layer on the divider's left."""


def ramp_colours() -> list[list[int]]:
    return coloured(np.linspace(0, 255, 9).astype(np.uint8)).reshape(-1, 3).tolist()  # type: ignore[no-any-return]


def shown_size(result: Result) -> Size:
    """In square pixels."""
    photo = result.prediction.photo
    size = max(1, round(photo.size[0] * photo.pixel_aspect)), photo.size[1]
    return scaled_size(size, min(1, _SHOWN_PX / max(size)))


def _in_metres(meaning: str, maps: Callable[[], np.ndarray | None], limits: tuple[float, float], size: Size) -> Layer:
    def draw() -> np.ndarray:
        disparity = invert(resize_map(np.asarray(maps()), size, nearest=True))
        return np.where(disparity[..., None] > 0, colourise(disparity, limits), np.array(_UNKNOWN, np.uint8))

    far, near = (f"{1 / max(end, 1e-3):.3g} m" for end in limits)
    return Layer(meaning, draw, (far, near), ((_UNKNOWN, "unknown, or sky"),))


def _sureness(meaning: str, shares: np.ndarray, size: Size) -> Layer:
    return Layer(meaning, lambda: colourise(resize_map(shares, size), (0, 1)), ("doubtful", "sure"))


def _changes(photo: np.ndarray, repair: Repair) -> np.ndarray:
    picture = photo // 2
    for where, colour in ((repair.filled, _FILLED), (repair.overruled, _OVERRULED), (repair.depth_m == 0, _UNKNOWN)):
        picture[resize_map(where, photo.shape[1::-1], nearest=True)] = colour
    return picture


def _of_the_sensor(result: Result, photo: np.ndarray, size: Size) -> dict[str, Layer]:
    if result.sensor_m is None:
        return {}
    repair, best = result.repair, invert(result.repair.depth_m if result.repair else result.sensor_m)
    limits = display_range(best, best > 0)
    before = _in_metres("What the depth camera gave.", lambda: result.sensor_m, limits, size)
    if repair is None:
        return {"Sensor": before}
    after = _in_metres("The camera’s depth, mended on glass and mirrors.", lambda: repair.depth_m, limits, size)
    keys = (_FILLED, "hole filled"), (_OVERRULED, "reading overruled"), (_UNKNOWN, "left unknown")
    return {
        "Repaired": Layer(after.meaning, after.draw, after.ramp, after.keys, beside="Sensor"),
        "Sensor": before,
        "Changes": Layer("All other readings are exactly the camera’s.", partial(_changes, photo, repair), keys=keys),
        "Trust": _sureness("How likely the repaired depth is to be within 5%.", repair.confidence, size),
    }


def layers_of(result: Result) -> dict[str, Layer]:
    """The most telling first, and the photo last."""
    prediction, size = result.prediction, shown_size(result)
    photo, further = cv2.resize(prediction.photo.pixels, size, interpolation=cv2.INTER_AREA), prediction.further
    layers, limits = _of_the_sensor(result, photo, size), prediction.display_range()
    meaning = "The first surface, from the photo alone: the pane or the mirror, not what is seen in it."
    if prediction.is_metric:
        layers["Depth"] = _in_metres(meaning, lambda: invert(prediction.disparity_at(size)), limits, size)
    else:
        layers["Disparity"] = Layer(meaning, lambda: colourise(prediction.disparity_at(size), limits), ("far", "near"))
    for name, kind, shares in (
        ("Glass", "glass or mirror", prediction.coarse_mask),
        ("Mirror", "mirror", prediction.coarse_shares("mirror")),
    ):
        if shares is not None:
            draw = partial(tint, photo, resize_map(shares, size))
            layers[name] = Layer(f"The stronger the tint, the likelier it is {kind}.", draw, keys=((_TINT, kind),))
    if further.behind_log_ratio is not None and prediction.is_metric:
        meaning = "How far it is to what is seen through the glass, or in the mirror."
        layers["Behind"] = _in_metres(meaning, lambda: prediction.behind_m, (limits[0] / 2, limits[1]), size)
    if further.normals is not None:
        layers["Normals"] = Layer(
            "Which way each surface faces.",
            lambda: normals_picture(cv2.resize(np.asarray(prediction.normals), size)),
            keys=(((255, 128, 128), "right"), ((128, 255, 128), "up"), ((128, 128, 255), "toward you")),
        )
    if (sure := prediction.coarse_shares("confidence")) is not None:
        layers["Confidence"] = _sureness("How likely the photo’s depth is to be within 10%, scale aside.", sure, size)
    return layers | {"Photo": Layer("", lambda: photo)}
