"""What the small text files that users write have in common."""

import difflib
import json
import math
from collections.abc import Collection
from pathlib import Path

from glassdepth.errors import GlassdepthError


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


def as_number(value: object, name: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise GlassdepthError(f"{name} must be a number, not {value!r}")
    return number
