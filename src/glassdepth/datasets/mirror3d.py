"""Mirror3D's part of NYU Depth V2 (Tan et al. 2021): its zip of masks and corrections, over NYU's own `.mat`."""

import io
import zipfile
from functools import partial
from pathlib import Path, PurePosixPath

import h5py
import numpy as np
from PIL import Image

from glassdepth.datasets.sample import Entry, Sample
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.geometry.camera import Camera

# Indices into the .mat, from 0, of the frames that Mirror3D's docs/metadata/nyu.csv assigns to its test split.
TEST_FRAMES = frozenset(
    int(index)
    for row in (
        "45 46 184 185 194 221 327 410 440 441 508 509 510 514 649 650 655 656 662 663 667 670 671 678 679 686 687 692",
        "696 709 716 723 724 726 730 733 742 926 959 1003 1020 1047 1057 1078 1093 1094 1145 1154 1294 1301 1303 1304",
        "1353 1368 1383",
    )
    for index in row.split()
)
_MASKS, _DELTAS = "mirror_instance_mask_precise", "delta_depth_precise"
_CROP = np.s_[12:468, 16:624]
_CAMERA = Camera(519, 519, 303.5, 227.5)


def _only(root: Path, pattern: str) -> Path:
    if found := sorted(root.glob(pattern)):
        return found[0]
    raise GlassdepthError(f"{root}: has no {pattern}; put nyu.zip and nyu_depth_v2_labeled.mat in one folder")


def _picture(archive: Path, member: str) -> np.ndarray:
    with naming_errors(f"{archive}: {member}"), zipfile.ZipFile(archive) as members:
        return np.asarray(Image.open(io.BytesIO(members.read(member))))


def _frame(mat: h5py.File, name: str, index: int) -> np.ndarray:
    """MATLAB stores columns first."""
    return mat[name][index].T[_CROP]


def _id_offset(mat: h5py.File, archive: Path, masks: dict[int, str]) -> int:
    """Whether the zip's ids count from 0 or 1. Its sources disagree, and a wrong guess would score the wrong photos."""
    names = ["".join(map(chr, mat[reference][()].ravel())) for reference in mat["names"][()].ravel()]
    label, overlap = names.index("mirror") + 1, np.zeros(2)
    for identifier, member in list(masks.items())[:: max(1, len(masks) // 25)]:
        mask = _picture(archive, member) > 0
        for offset in (0, 1):
            if 0 <= identifier - offset < len(mat["labels"]):
                labelled = _frame(mat, "labels", identifier - offset) == label
                overlap[offset] += (mask & labelled).sum() / max(1, (mask | labelled).sum())
    if overlap.max() <= 1.5 * overlap.min():
        raise GlassdepthError(
            f"the masks of {archive.name} match its mirror labels under neither numbering of the frames"
        )
    return int(overlap.argmax())


def _load(mat_path: Path, archive: Path, mask_member: str, index: int) -> Sample:
    with naming_errors(mat_path), h5py.File(mat_path) as mat:
        colour, raw_mm = _frame(mat, "images", index), (_frame(mat, "depths", index) * 1000).astype(np.uint16)
    # The correction is stored modulo 65,536: a mirror is nearer than the reading, so the sum must wrap.
    refined_mm = raw_mm + _picture(archive, mask_member.replace(_MASKS, _DELTAS)).astype(np.uint16)
    tom_mask = _picture(archive, mask_member) > 0
    return Sample(
        np.ascontiguousarray(colour), refined_mm / np.float32(1000), tom_mask, _CAMERA, raw_mm / np.float32(1000)
    )


def list_mirror3d(root: Path, test_only: bool = False) -> list[Entry]:
    """Entries are named by their index in the .mat, from 0."""
    archive, mat_path = _only(root, "nyu*.zip"), _only(root, "*.mat")
    with naming_errors(archive), zipfile.ZipFile(archive) as members:
        paths = [
            path
            for path in map(PurePosixPath, members.namelist())
            if path.parent.name == _MASKS and path.stem.isdigit()
        ]
        if not paths:
            raise GlassdepthError(f"has no {_MASKS} folder")
    masks = dict(sorted((int(path.stem), str(path)) for path in paths))
    with naming_errors(mat_path), h5py.File(mat_path) as mat:
        offset = _id_offset(mat, archive, masks)
    frames = {identifier - offset: member for identifier, member in masks.items()}
    return [
        Entry(str(index), str(index), partial(_load, mat_path, archive, member, index))
        for index, member in frames.items()
        if not test_only or index in TEST_FRAMES
    ]
