"""The small text files that users write: cameras and lists of known distances."""

import csv
import difflib
import json
import math
from collections.abc import Collection
from pathlib import Path

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.geometry.camera import Camera


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, as Windows editors save them."""
    content = path.read_bytes()
    return content.decode(json.detect_encoding(content))


def check_keys(found: Collection[str], allowed: Collection[str]) -> None:
    for key in found:
        if key not in allowed:
            close = difflib.get_close_matches(key, allowed, 1, 0.5)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(allowed)}"
            raise GlassdepthError(f"unknown key {key!r}; {hint}")


def _number(value: object, name: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise GlassdepthError(f"{name} must be a number, not {value!r}")
    return number


def read_camera(path: Path) -> Camera:
    """JSON with fx, fy, cx and cy in pixels. Width and height may stand beside them, and are not used."""
    names = ("fx", "fy", "cx", "cy")
    with naming_errors(path):
        fields = json.loads(read_text(path))
        if not isinstance(fields, dict):
            raise GlassdepthError("expected an object with fx, fy, cx and cy")
        check_keys(fields, (*names, "width", "height"))
        camera = Camera(*(_number(fields.get(name), name) for name in names))
        if min(camera.fx, camera.fy) <= max(camera.cx, camera.cy, 0) / 8:
            raise GlassdepthError(
                f"a focal length of {min(camera.fx, camera.fy):g} is too short to be pixels; is it millimetres?"
            )
        return camera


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
                x, y, depth_m = (_number(cells.get(name, ""), f"{name} on line {line}") for name in names)
                points.append((x, y, depth_m))
        return points
