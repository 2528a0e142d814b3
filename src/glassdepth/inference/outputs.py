"""The files that a prediction or a repair is saved as."""

from collections.abc import Collection, Sequence
from typing import Literal, get_args

import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.files import maps
from glassdepth.files.atomic import write_json
from glassdepth.files.clouds import write_cloud
from glassdepth.files.discovery import Job
from glassdepth.files.photos import Photo
from glassdepth.files.previews import colourise
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.repair import Repair
from glassdepth.inference.prediction import Prediction, cloud_of

Format = Literal["npy", "png16", "exr", "mask", "preview", "ply", "glb"]
CLOUD_FORMATS = {"ply", "glb"}


def parse_formats(given: Sequence[str]) -> set[str]:
    """Names may be repeated options, separated by commas, or both."""
    formats = {name.strip().lower() for names in given for name in names.split(",")}
    if unknown := formats - set(get_args(Format)):
        raise GlassdepthError(f"unknown format {min(unknown)!r}; the formats are {', '.join(get_args(Format))}")
    return formats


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


def save_prediction(
    job: Job, prediction: Prediction, formats: Collection[str] = (), camera: Camera | None = None
) -> None:
    """No `formats` means disparity, mask and preview, and depth too if the prediction is metric."""
    formats = formats or {"npy", "mask", "preview", *(["png16"] if prediction.is_metric else [])}
    if "npy" in formats:
        maps.write_npy(job.output(".disparity.npy"), prediction.disparity)
    if "mask" in formats and prediction.tom_mask is not None:
        maps.write_picture(job.output(".mask.png"), np.rint(prediction.tom_mask * 255).astype(np.uint8))
    if "preview" in formats:
        maps.write_picture(job.output(".preview.jpg"), prediction.preview())
    if prediction.depth_m is not None:
        _save_depth(job, prediction.photo, prediction.depth_m, formats, camera)
        return
    if "png16" in formats:
        maps.write_disparity_png(job.output(".disparity.png"), prediction.disparity)
    if "exr" in formats:
        maps.write_exr(job.output(".disparity.exr"), prediction.disparity, "disparity")


def save_repair(
    job: Job, photo: Photo, repair: Repair, formats: Collection[str] = (), camera: Camera | None = None
) -> None:
    """No `formats` means a millimetre PNG. The replaced pixels and the fit's residual are always written."""
    _save_depth(job, photo, repair.depth_m, formats or {"png16"}, camera)
    if "preview" in formats:
        maps.write_picture(job.output(".preview.jpg"), colourise(invert(repair.depth_m)))
    maps.write_picture(job.output(".replaced.png"), repair.replaced.astype(np.uint8) * 255)
    write_json(
        job.output(".repair.json"),
        {"version": 1, "residual": repair.residual, "replaced_share": float(repair.replaced.mean())},
    )
