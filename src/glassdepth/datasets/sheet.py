"""A contact sheet of samples, to check data by eye."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from glassdepth.datasets.sample import Entry
from glassdepth.files.maps import write_picture
from glassdepth.files.previews import colourise, contact_sheet, tint
from glassdepth.geometry.alignment import invert

SHEET_FILE = "contact-sheet.jpg"
_SHOWN = 24
_PER_ROW = 3


def write_sheet(entries: Sequence[Entry], folder: Path) -> Path:
    """Colour, disparity and ToM mask of evenly spaced samples."""
    cells = []
    for index in np.unique(np.linspace(0, len(entries) - 1, _SHOWN).astype(int)):
        sample = entries[index].load()
        photo = sample.photo()
        cells += [
            photo,
            colourise(invert(sample.depth_m)),
            photo if sample.tom_mask is None else tint(photo, sample.tom_mask),
        ]
    rows = [cells[start : start + 3 * _PER_ROW] for start in range(0, len(cells), 3 * _PER_ROW)]
    write_picture(folder / SHEET_FILE, contact_sheet(rows))
    return folder / SHEET_FILE
