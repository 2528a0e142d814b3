"""A contact sheet of samples, to check data by eye."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from glassdepth.datasets.sample import Entry, Sample, Surface
from glassdepth.files.maps import write_picture
from glassdepth.files.previews import colourise, contact_sheet, display_range, normals_picture, tint
from glassdepth.geometry.alignment import invert

SHEET_FILE = "contact-sheet.jpg"
_SHOWN = 24
_COLUMNS = 10
_CELL_PX = (224, 168)
_TINTS = {Surface.MIRROR: (255, 0, 200), Surface.GLOSSY: (255, 220, 0), Surface.SKY: (0, 40, 255)}


def _pictures(sample: Sample) -> list[np.ndarray]:
    photo, disparity = sample.photo(), invert(sample.depth_m)
    labels = photo.copy() if sample.tom_mask is None else tint(photo, sample.tom_mask)
    for surface, colour in _TINTS.items() if sample.surface is not None else ():
        chosen = sample.surface == surface
        labels[chosen] = 0.4 * photo[chosen] + 0.6 * np.array(colour)
    pictures = [photo, colourise(disparity), labels]
    if sample.behind_m is not None:
        pictures.append(colourise(invert(sample.behind_m), display_range(disparity)))
    if sample.normals is not None:
        pictures.append(normals_picture(sample.normals))
    return [np.asarray(ImageOps.pad(Image.fromarray(picture), _CELL_PX)) for picture in pictures]


def write_sheet(entries: Sequence[Entry], folder: Path) -> Path:
    """Colour, disparity and labels of evenly spaced samples, then their second layer and normals if they have them."""
    rows: list[list[np.ndarray]] = [[]]
    for index in np.unique(np.linspace(0, len(entries) - 1, _SHOWN).astype(int)):
        pictures = _pictures(entries[index].load())
        if len(rows[-1]) + len(pictures) > _COLUMNS:
            rows.append([])
        rows[-1] += pictures
    write_picture(folder / SHEET_FILE, contact_sheet(rows, _CELL_PX[0]))
    return folder / SHEET_FILE
