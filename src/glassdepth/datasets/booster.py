"""Booster (Zama Ramirez et al.): scenes that each hold one view under several illuminations."""

from functools import lru_cache, partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from glassdepth.datasets.sample import Entry, Sample
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.images import open_image
from glassdepth.files.maps import read_map
from glassdepth.geometry.alignment import invert

_TOM_CLASSES = (2, 3)


def find_scenes(root: Path) -> list[Path]:
    """Any folder of scenes will do. Where `balanced` and `unbalanced` stand side by side, the first is meant."""
    scenes = [
        path.parent for path in sorted(root.rglob("camera_00")) if "unbalanced" not in path.relative_to(root).parts
    ]
    if not scenes:
        raise GlassdepthError(f"{root}: holds no Booster scene (a folder with camera_00 in it)")
    if len({scene.name for scene in scenes}) < len(scenes):
        raise GlassdepthError(f"{root}: holds several splits with the same scene names; give the folder of one")
    return scenes


def _mask_seen_from_right(tom_mask: np.ndarray, right_disparity_px: np.ndarray) -> np.ndarray:
    """Classes are published for the left view only, where a right pixel lies its disparity further right."""
    columns = np.rint(np.arange(tom_mask.shape[1]) + np.nan_to_num(right_disparity_px, posinf=0, neginf=0)).astype(int)
    return np.take_along_axis(tom_mask, columns.clip(0, tom_mask.shape[1] - 1), 1) & (columns < tom_mask.shape[1])


@lru_cache(maxsize=2)
def _truth(scene: Path, camera: str) -> tuple[np.ndarray, np.ndarray]:
    with naming_errors(scene / "calib_00-02.xml"):
        calibration = ElementTree.parse(scene / "calib_00-02.xml")
        projection, baseline_mm = calibration.findtext("proj_matL/data"), calibration.findtext("baselineLR")
        if not projection or not baseline_mm:
            raise GlassdepthError("has no proj_matL or no baselineLR")
        metre_pixels = float(projection.split()[0]) * float(baseline_mm) / 1000
    disparity_px = read_map(scene / f"disp_{camera}.npy")
    with naming_errors(scene / "mask_cat.png"), open_image(scene / "mask_cat.png") as image:
        tom_mask = np.isin(np.atleast_3d(np.asarray(image))[..., 0], _TOM_CLASSES)
        if tom_mask.shape != disparity_px.shape:
            raise GlassdepthError("is not the size of the disparity")
    return metre_pixels * invert(disparity_px), tom_mask if camera == "00" else _mask_seen_from_right(
        tom_mask, disparity_px
    )


def _load(photo: Path, scene: Path, camera: str) -> Sample:
    return Sample(photo, *_truth(scene, camera))


def list_booster(root: Path, right_camera: bool = False) -> list[Entry]:
    """Entries are named `<Scene>/camera_00/im<k>`, and those of one scene and camera share their `scene`."""
    entries = []
    for scene in find_scenes(root):
        if not (scene / "disp_00.npy").exists():
            raise GlassdepthError(
                f"{scene}: has no disp_00.npy; only the training split has truth (see `glassdepth submit`)"
            )
        for camera in ["00", *(["02"] if right_camera and (scene / "disp_02.npy").exists() else [])]:
            view = f"{scene.name}/camera_{camera}"
            for photo in sorted((scene / f"camera_{camera}").glob("[!.]*.png")):
                entries.append(Entry(f"{view}/{photo.stem}", view, partial(_load, photo, scene, camera), (photo,)))
    return entries
