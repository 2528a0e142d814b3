"""Entries for the challenges that are held on Booster. They want depth, not disparity."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from glassdepth.datasets.booster import find_scenes
from glassdepth.errors import GlassdepthError
from glassdepth.evaluation.protocol import as_depth
from glassdepth.files.atomic import atomic_path
from glassdepth.files.maps import resize_map
from glassdepth.inference.prediction import Prediction
from glassdepth.notices import track

Challenge = Literal["ntire2024", "ntire2025", "ntire2026", "tricky2024"]


def write_submission(root: Path, predict: Callable[[Path], Prediction], challenge: Challenge, path: Path) -> int:
    """A zip of float32 `<Scene>/<stem>.npy`: at full size, or a quarter for TRICKY. Returns the number of maps."""
    photos = [photo for scene in find_scenes(root) for photo in sorted((scene / "camera_00").glob("[!.]*.png"))]
    with atomic_path(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for photo in track(photos, "Predicting", len(photos)):
            prediction = predict(photo)
            depth = as_depth(prediction.disparity) if prediction.depth_m is None else prediction.depth_m
            if challenge == "ntire2026":
                if prediction.depth_m is None:
                    raise GlassdepthError("NTIRE 2026 scores centimetres with no alignment, so it needs a metric model")
                depth = depth * 100
            if challenge == "tricky2024":
                depth = resize_map(depth, (depth.shape[1] // 4, depth.shape[0] // 4))
            with archive.open(f"{photo.parents[1].name}/{photo.stem}.npy", "w") as member:
                np.save(member, depth.astype(np.float32))
    return len(photos)
