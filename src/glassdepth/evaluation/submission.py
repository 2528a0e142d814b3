"""Entries for the challenges that are held on Booster. They want depth, not disparity."""

import zipfile
from pathlib import Path

import numpy as np

from glassdepth.choices import Challenge
from glassdepth.datasets.booster import find_scenes
from glassdepth.errors import GlassdepthError
from glassdepth.files.maps import resize_map
from glassdepth.files.record import own_file
from glassdepth.inference.predictor import Predictor
from glassdepth.notices import track

_FARTHEST_M = 100


def write_submission(
    root: Path,
    predictor: Predictor,
    challenge: Challenge,
    path: Path,
    span_m: tuple[float, float] | None,
    overwrite: bool,
) -> int:
    """A zip of float32 `<Scene>/<stem>.npy`: at full size, or a quarter for TRICKY. Returns the number of maps.

    `span_m` is the scenes' near and far distance, which settles a relative model's shift.
    """
    if challenge == "ntire2026" and not predictor.gives_metres:
        raise GlassdepthError("NTIRE 2026 scores centimetres with no alignment, so it needs a metric model")
    if not (span_m or predictor.gives_metres):
        raise GlassdepthError(
            "the challenge fits scale and shift in depth, which cannot undo a relative disparity's unknown shift; "
            "use a metric model, or give the scenes' range with --near and --far"
        )
    photos = [photo for scene in find_scenes(root) for photo in sorted((scene / "camera_00").glob("[!.]*.png"))]
    with (
        own_file(path, overwrite).writing() as staged,
        zipfile.ZipFile(staged, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for photo in track(photos, "Predicting", len(photos)):
            prediction = predictor.predict(photo)
            if span_m:
                prediction = prediction.anchored(near_m=span_m[0], far_m=span_m[1], unit="m")
            # Entries have no mark for "infinitely far", and one such pixel would rule a least-squares fit.
            depth = 1 / prediction.disparity.clip(0.5 / span_m[1] if span_m else 1 / _FARTHEST_M)
            if challenge == "ntire2026":
                depth = depth * 100
            if challenge == "tricky2024":
                depth = resize_map(depth, (depth.shape[1] // 4, depth.shape[0] // 4))
            with archive.open(f"{photo.parents[1].name}/{photo.stem}.npy", "w") as member:
                np.save(member, depth.astype(np.float32))
    return len(photos)
