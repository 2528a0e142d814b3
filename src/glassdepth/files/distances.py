"""Lists of known distances."""

import csv
from pathlib import Path

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.text import as_number, read_text


def read_distances(path: Path) -> list[tuple[float, float, float]]:
    """Rows of (x, y, depth_m) from a table with those headings, separated by commas, semicolons or tabs."""
    names = ("x", "y", "depth_m")
    with naming_errors(path):
        lines = read_text(path).splitlines()
        start = next((index for index, line in enumerate(lines) if "depth_m" in line.lower()), None)
        if start is None:
            raise GlassdepthError(f"no heading row with x, y and depth_m; the file starts with {''.join(lines[:1])!r}")
        delimiter = max(",;\t|", key=lines[start].count)
        heading, *rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        heading = [cell.strip().lower() for cell in heading]
        if missing := [name for name in names if heading.count(name) != 1]:
            raise GlassdepthError(f"needs exactly one column {missing[0]!r}; it has {', '.join(heading)}")
        points = []
        for line, row in enumerate(rows, start + 2):
            if "".join(row[len(heading) :]).strip():
                raise GlassdepthError(f"line {line} has more values than headings; write decimals with a point")
            if "".join(row).strip():
                cells = dict(zip(heading, row, strict=False))
                # Metres are never grouped in thousands, so a comma in them is a decimal comma.
                cells["depth_m"] = cells.get("depth_m", "").replace(",", ".")
                x, y, depth_m = (as_number(cells.get(name, ""), f"{name} on line {line}") for name in names)
                points.append((x, y, depth_m))
        return points
