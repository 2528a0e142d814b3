"""Cameras as users and their tools write them down."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.arrays import is_path, is_tensor
from glassdepth.files.atomic import write_json
from glassdepth.files.images import check_same_view
from glassdepth.files.text import as_number, check_keys, read_text
from glassdepth.files.units import Unit
from glassdepth.geometry.camera import Camera, DistortedCamera

CameraSource = Any
"""A `Camera`, the path of a camera file, a mapping with such a file's keys, or a 3×3 matrix."""

_NAMES = {"fx": ("fx",), "fy": ("fy",), "cx": ("cx", "ppx"), "cy": ("cy", "ppy")}
_MATRICES = ("camera_matrix", "k", "intrinsic_matrix")
_COEFFICIENTS = ("distortion_coefficients", "d", "coeffs")
_FISHEYES = ("equidistant", "fisheye", "kannala", "theta")


@dataclass(frozen=True)
class StatedCamera:
    camera: Camera
    size: tuple[int, int] | None = None
    """Of the pictures that it was measured on."""
    depth_scale: float | None = None

    def for_photo(self, size: tuple[int, int]) -> Camera:
        if self.size is None:
            return self.camera
        check_same_view("camera's picture", self.size[::-1], size)
        return self.camera.scaled(size[0] / self.size[0])


def _first(fields: Mapping[str, Any], *keys: str) -> Any:
    value = next((fields[key] for key in keys if fields.get(key) is not None), None)
    return value["data"] if isinstance(value, Mapping) else value


def _numbers(values: Any, name: str) -> list[float]:
    return [as_number(value, name) for value in np.ravel(values.tolist() if is_tensor(values) else values).tolist()]


def _pinhole(fields: Mapping[str, Any]) -> Camera:
    if (stated := _first(fields, *_MATRICES)) is None:
        if missing := [name for name, keys in _NAMES.items() if _first(fields, *keys) is None]:
            check_keys([key for key in fields if len(key) <= 3], [*_NAMES, "ppx", "ppy", "d"])
            raise GlassdepthError(f"has no {missing[0]}, and no camera_matrix, K or intrinsic_matrix")
        return Camera(*(as_number(_first(fields, *keys), name) for name, keys in _NAMES.items()))
    if len(values := _numbers(stated, "the matrix")) != 9:
        raise GlassdepthError(f"the matrix must have 9 numbers, not {len(values)}")
    matrix = np.reshape(values, (3, 3))
    # ROS and OpenCV list it by rows, and Open3D by columns.
    (fx, _, cx), (_, fy, cy), _ = (matrix.T if matrix[2, :2].any() else matrix).tolist()
    return Camera(fx, fy, cx, cy)


def _from_fields(given: Any) -> StatedCamera:
    if not isinstance(given, Mapping):
        raise GlassdepthError("expected an object with fx, fy, cx and cy, or with a camera_matrix")
    fields = {str(key).lower(): value for key, value in given.items()}
    # Open3D keeps the intrinsics beside a pose, and RealSense users keep one set for each stream.
    for key in ("intrinsic", "intrinsics", "color", "color_intrinsics"):
        if isinstance(fields.get(key), Mapping):
            return _from_fields({"depth_scale": fields.get("depth_scale")} | fields[key])
    camera = _pinhole(fields)
    if min(camera.fx, camera.fy) <= max(camera.cx, camera.cy, 0) / 8:
        raise GlassdepthError(
            f"a focal length of {min(camera.fx, camera.fy):g} is too short to be pixels; is it millimetres?"
        )
    model = str(_first(fields, "distortion_model", "model")).lower()
    if any(name in model for name in _FISHEYES):
        raise GlassdepthError(f"the lens is a fisheye ({model}); rectify the photos, and give the rectified camera")
    if (stated := _first(fields, *_COEFFICIENTS)) is not None and any(coefficients := _numbers(stated, "distortion")):
        if len(coefficients) not in {4, 5, 8, 12, 14}:
            raise GlassdepthError(f"{len(coefficients)} distortion coefficients fit none of OpenCV's models")
        camera = DistortedCamera(**asdict(camera), coefficients=tuple(coefficients))
    sides = [_first(fields, side, f"image_{side}") for side in ("width", "height")]
    width, height = (round(as_number(side or 0, "the size")) for side in sides)
    scale = _first(fields, "depth_scale")
    size = (width, height) if min(width, height) > 0 else None
    return StatedCamera(camera, size, scale and as_number(scale, "depth_scale"))


def depth_unit(camera: StatedCamera | None, unit: Unit | None) -> Unit | None:
    """A unit that is given comes before the one in the camera's file."""
    return camera.depth_scale if camera and unit is None else unit


def _parse(path: Path) -> Any:
    import yaml

    text = read_text(path)
    try:
        if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
            return json.loads(text)
        # This loader builds only strings, lists and mappings, whatever tags OpenCV has put in. `rostopic echo` writes
        # one document for each message.
        return next(filter(None, yaml.load_all(text.replace("%YAML:1.0", ""), yaml.BaseLoader)), None)
    except json.JSONDecodeError as error:
        raise GlassdepthError(f"is not valid JSON: {error}") from error
    except yaml.MarkedYAMLError as error:
        place = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise GlassdepthError(f"is not valid YAML: {error.problem}{place}") from error


def read_cameras(path: Path) -> dict[str, StatedCamera]:
    """A file that has a camera under each picture's name."""
    with naming_errors(path):
        return {name: _from_fields(fields) for name, fields in _parse(path).items()}


def write_camera(path: Path, camera: Camera, size: tuple[int, int], **sources: str | None) -> None:
    fields = {("coeffs" if name == "coefficients" else name): value for name, value in asdict(camera).items()}
    write_json(path, {"version": 1, **fields, "width": size[0], "height": size[1], **sources})


def read_camera(source: CameraSource) -> StatedCamera:
    if isinstance(source, Camera | StatedCamera):
        return StatedCamera(source) if isinstance(source, Camera) else source
    with naming_errors(source if is_path(source) else "camera"):
        if is_path(source):
            return _from_fields(_parse(Path(source)))
        return _from_fields({"k": source} if isinstance(source, np.ndarray) or is_tensor(source) else source)
