"""The files that a prediction or a repair is saved as."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from glassdepth.choices import Format
from glassdepth.errors import GlassdepthError
from glassdepth.files import maps
from glassdepth.files.atomic import write_json
from glassdepth.files.cameras import StatedCamera, read_camera, write_camera
from glassdepth.files.clouds import write_cloud, write_mesh
from glassdepth.files.discovery import Job
from glassdepth.files.photos import Photo
from glassdepth.files.previews import as_levels, colourise, normals_picture
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.clouds import PointCloud
from glassdepth.geometry.meshes import Mesh
from glassdepth.inference.prediction import Prediction, Share
from glassdepth.inference.repairing import Repair
from glassdepth.inference.shapes import cloud_of, mesh_of

SHAPE_FORMATS = {"ply", "glb", "mesh"}
HEAD_FORMATS = {"mask", "mirror", "normals", "behind", "confidence"}
"""Each needs the head of its name."""


@dataclass(frozen=True)
class CameraChoice:
    """One camera, or one field of view, for photos of any size."""

    stated: StatedCamera | None = None
    field_of_view: float | None = None

    @classmethod
    def read(cls, path: Path | None, field_of_view: float | None) -> CameraChoice:
        if path and field_of_view:
            raise GlassdepthError("give --camera or --fov, not both")
        return cls(read_camera(path) if path else None, field_of_view)

    def for_photo(self, photo: Photo) -> Camera | None:
        width, height = photo.size
        if self.stated is None:
            return (
                Camera.from_field_of_view(self.field_of_view, width, height, photo.pixel_aspect)
                if self.field_of_view
                else None
            )
        camera = self.stated.for_photo(photo.size)
        if not (self.stated.size or (0.25 < camera.cx / width < 0.75 and 0.25 < camera.cy / height < 0.75)):
            raise GlassdepthError(
                f"the camera's cx and cy are far from the middle of {width}×{height}; state its width and height"
            )
        return camera

    def applied(self, prediction: Prediction) -> Prediction:
        camera = self.for_photo(prediction.photo)
        return prediction if camera is None else prediction.with_camera(camera)


def parse_formats(given: Sequence[str]) -> frozenset[str]:
    """Names may be repeated options, separated by commas, or both."""
    formats = {name.strip().lower() for names in given for name in names.split(",")}
    if unknown := formats - set(get_args(Format)):
        raise GlassdepthError(f"unknown format {min(unknown)!r}; the formats are {', '.join(get_args(Format))}")
    return frozenset(formats)


def _save_depth(job: Job, depth_m: np.ndarray, formats: Collection[str]) -> None:
    if "npy" in formats:
        maps.write_npy(job.output(".depth.npy"), depth_m)
    if "png16" in formats:
        maps.write_depth_png(job.output(".depth.png"), depth_m)
    if "exr" in formats:
        maps.write_exr(job.output(".depth.exr"), depth_m, "depth_m")


def _save_shapes(job: Job, cloud: Callable[[], PointCloud], mesh: Callable[[], Mesh], formats: Collection[str]) -> None:
    if wanted := {"ply", "glb"}.intersection(formats):
        points = cloud()
        for name in wanted:
            write_cloud(job.output(f".{name}"), points)
    if "mesh" in formats:
        write_mesh(job.output(".mesh.glb"), mesh())


def _save_heads(job: Job, prediction: Prediction, formats: Collection[str]) -> None:
    aspect = prediction.photo.pixel_aspect
    for name in get_args(Share):
        if name in formats and (levels := prediction.levels(name)) is not None:
            maps.write_picture(job.output(f".{name}.png"), levels, aspect)
    if "normals" in formats and prediction.normals is not None:
        maps.write_npy(job.output(".normals.npy"), prediction.normals)
        maps.write_picture(job.output(".normals.png"), normals_picture(prediction.normals), aspect)
    if "behind" in formats and prediction.behind_m is not None:
        maps.write_npy(job.output(".behind.npy"), prediction.behind_m)


def save_disparity(
    job: Job, prediction: Prediction, formats: Collection[str], limits: tuple[float, float] | None = None
) -> None:
    """`limits` is the range of a PNG. That and EXR hold only depth once the metres are more than our estimate."""
    if "npy" in formats:
        maps.write_npy(job.output(".disparity.npy"), prediction.disparity)
    if prediction.is_metric and not prediction.scales_with_focal:
        return
    if "png16" in formats:
        maps.write_disparity_png(job.output(".disparity.png"), prediction.disparity, limits)
    if "exr" in formats:
        maps.write_exr(job.output(".disparity.exr"), prediction.disparity, "disparity")


def save_prediction(job: Job, prediction: Prediction, formats: Collection[str], disparity_png: bool = True) -> None:
    """No `formats` means arrays, mask and preview. A depth PNG would pass for a sensor's, so an estimate gets none."""
    is_measured = prediction.is_metric and not prediction.scales_with_focal
    formats, photo = set(formats or {"npy", "mask", "preview", *(["png16"] if is_measured else [])}), prediction.photo
    # The pictures come first: they are let go again, whereas the prediction keeps its large maps.
    if "preview" in formats:
        maps.write_picture(job.output(".preview.jpg"), prediction.preview(), photo.pixel_aspect)
    _save_heads(job, prediction, formats)
    _save_shapes(job, prediction.point_cloud, prediction.mesh, formats)
    depth_m = prediction.depth_m if formats & {"npy", "png16", "exr"} else None
    with ThreadPoolExecutor(1) as beside:
        disparity = beside.submit(save_disparity, job, prediction, formats if disparity_png else formats - {"png16"})
        if depth_m is not None:
            _save_depth(job, depth_m, formats)
        disparity.result()
    if prediction.is_metric and formats & {"npy", "png16", "exr", "behind", *SHAPE_FORMATS}:
        sources = {"focal_source": prediction.focal_source, "scale_source": prediction.scale_source}
        write_camera(job.output(".camera.json"), prediction.camera, photo.size, **sources)


def replaced_levels(repair: Repair) -> np.ndarray:
    """255 for an overruled reading, 128 for a filled hole, and 0 for the rest."""
    return repair.overruled * np.uint8(255) + repair.filled * np.uint8(128)


def save_repair(
    job: Job,
    prediction: Prediction,
    repair: Repair,
    formats: Collection[str] = (),
    given_mask: np.ndarray | None = None,
) -> None:
    """No `formats` means a millimetre PNG and confidence. What was replaced, and the fit, are always written."""
    photo, depth_m, formats = prediction.photo, repair.depth_m, set(formats or {"png16", "confidence"})
    _save_depth(job, depth_m, formats)
    _save_shapes(
        job,
        lambda: cloud_of(photo, depth_m, prediction.pinhole()),
        lambda: mesh_of(photo, depth_m, prediction.pinhole()),
        formats,
    )
    if "preview" in formats:
        maps.write_picture(job.output(".preview.jpg"), colourise(invert(depth_m)), photo.pixel_aspect)
    _save_heads(job, prediction, formats - {"confidence", *([] if given_mask is None else ["mask"])})
    if "confidence" in formats:
        maps.write_picture(job.output(".confidence.png"), as_levels(repair.confidence))
    if "mask" in formats and given_mask is not None:
        levels = cv2.resize(given_mask * np.uint8(255), photo.size)
        maps.write_picture(job.output(".mask.png"), levels, photo.pixel_aspect)
    maps.write_picture(job.output(".replaced.png"), replaced_levels(repair))
    shares = {f"{name}_share": float(getattr(repair, name).mean()) for name in ("replaced", "filled", "overruled")}
    write_json(job.output(".repair.json"), {"version": 1, "residual": repair.residual, **shares})
