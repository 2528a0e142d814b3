"""The files that a prediction or a repair is saved as."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from glassdepth.choices import Format
from glassdepth.errors import GlassdepthError
from glassdepth.files import maps
from glassdepth.files.atomic import write_json
from glassdepth.files.cameras import StatedCamera, read_camera
from glassdepth.files.clouds import write_cloud
from glassdepth.files.discovery import Job
from glassdepth.files.photos import Photo
from glassdepth.files.previews import colourise
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.repair import Repair
from glassdepth.inference.prediction import Prediction, cloud_of

CLOUD_FORMATS = {"ply", "glb"}


@dataclass(frozen=True)
class CameraChoice:
    """One camera, or one field of view, for photos of any size."""

    stated: StatedCamera | None = None
    field_of_view: float | None = None

    @classmethod
    def read(cls, path: Path | None, field_of_view: float | None) -> "CameraChoice":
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


def parse_formats(given: Sequence[str]) -> frozenset[str]:
    """Names may be repeated options, separated by commas, or both."""
    formats = {name.strip().lower() for names in given for name in names.split(",")}
    if unknown := formats - set(get_args(Format)):
        raise GlassdepthError(f"unknown format {min(unknown)!r}; the formats are {', '.join(get_args(Format))}")
    return frozenset(formats)


def _save_depth(job: Job, photo: Photo, depth_m: np.ndarray, formats: Collection[str], camera: Camera | None) -> None:
    if "npy" in formats:
        maps.write_npy(job.output(".depth.npy"), depth_m)
    if "png16" in formats:
        maps.write_depth_png(job.output(".depth.png"), depth_m)
    if "exr" in formats:
        maps.write_exr(job.output(".depth.exr"), depth_m, "depth_m")
    if wanted := CLOUD_FORMATS.intersection(formats):
        cloud = cloud_of(photo, depth_m, camera)
        for name in wanted:
            write_cloud(job.output(f".{name}"), cloud)


def save_prediction(job: Job, prediction: Prediction, formats: Collection[str], camera: CameraChoice) -> None:
    """No `formats` means disparity, mask and preview, and depth too if the prediction is metric."""
    formats, photo = (
        formats or {"npy", "mask", "preview", *(["png16"] if prediction.is_metric else [])},
        prediction.photo,
    )
    pinhole = camera.for_photo(photo)
    # The pictures come first: they are let go again, whereas the prediction keeps its large maps.
    if "mask" in formats and prediction.coarse_mask is not None:
        maps.write_picture(job.output(".mask.png"), np.asarray(prediction.mask_levels()), photo.pixel_aspect)
    if "preview" in formats:
        maps.write_picture(job.output(".preview.jpg"), prediction.preview(), photo.pixel_aspect)
    if "npy" in formats:
        maps.write_npy(job.output(".disparity.npy"), prediction.disparity)
    if not set(formats) - {"mask", "preview"}:
        return
    if prediction.depth_m is not None:
        _save_depth(job, photo, prediction.depth_m, formats, pinhole)
        return
    if "png16" in formats:
        maps.write_disparity_png(job.output(".disparity.png"), prediction.disparity)
    if "exr" in formats:
        maps.write_exr(job.output(".disparity.exr"), prediction.disparity, "disparity")


def save_repair(
    job: Job,
    prediction: Prediction,
    repair: Repair,
    formats: Collection[str] = (),
    camera: Camera | None = None,
    given_mask: np.ndarray | None = None,
) -> None:
    """No `formats` means a millimetre PNG. The replaced pixels and the fit's residual are always written."""
    photo = prediction.photo
    _save_depth(job, photo, repair.depth_m, formats or {"png16"}, camera)
    if "preview" in formats:
        maps.write_picture(job.output(".preview.jpg"), colourise(invert(repair.depth_m)), photo.pixel_aspect)
    if "mask" in formats:
        levels = prediction.mask_levels() if given_mask is None else cv2.resize(given_mask * np.uint8(255), photo.size)
        maps.write_picture(job.output(".mask.png"), np.asarray(levels), photo.pixel_aspect)
    maps.write_picture(job.output(".replaced.png"), repair.replaced.astype(np.uint8) * 255)
    write_json(
        job.output(".repair.json"),
        {"version": 1, "residual": repair.residual, "replaced_share": float(repair.replaced.mean())},
    )
