"""Finding the picture between the bars of a letterbox, a pillarbox or a flat border."""

import numpy as np

Box = tuple[slice, slice]
"""Rows and columns."""

_BLACK = 24
# Compression rings beside a bar's edge, and mixes the line that lies on it.
_RINGING, _MIXED_LINES = 6, 1


def _flat_lines(lines: np.ndarray, colour: np.ndarray) -> int:
    """How many of the first lines have this colour throughout."""
    for count, line in enumerate(lines):
        off = np.abs(line - colour).max(1)
        if off.mean() > _RINGING or off.max() > 8 * _RINGING:
            return count
    return len(lines)


def _bar(lines: np.ndarray, colour: np.ndarray) -> int:
    """A bar ends in a straight edge along most of its length, which a night sky or a studio backdrop does not."""
    count = _flat_lines(lines, colour)
    if count < max(2, len(lines) / 100) or count + _MIXED_LINES >= 0.45 * len(lines):
        return 0
    step = np.abs(lines[count + _MIXED_LINES].astype(float) - lines[count - 2]).max(1)
    return count if (step > 2 * _RINGING).mean() > (0.6 if colour.max() < _BLACK else 0.85) else 0


def _between_bars(lines: np.ndarray) -> slice:
    colour = np.median(lines[0], 0)
    first, last = _bar(lines, colour), _bar(lines[::-1], colour)
    # One flat band alone, unless it is pure black, may be a ceiling or the sky.
    if abs(first - last) > 2 + (first + last) / 8 and colour.max() > 2:
        return slice(0, len(lines))
    return slice(first, len(lines) - last)


def picture_box(pixels: np.ndarray) -> Box | None:
    """Of H×W×3 uint8; None if it has no bars."""
    height, width = pixels.shape[:2]
    across, down = max(1, width // 128), max(1, height // 128)
    rows = _between_bars(pixels[:, ::across])
    columns = _between_bars(pixels[rows][::down].swapaxes(0, 1))
    if columns != slice(0, width):
        rows = _between_bars(pixels[:, columns][:, ::across])
    return None if (rows, columns) == (slice(0, height), slice(0, width)) else (rows, columns)


def has_bars_at(pixels: np.ndarray, box: Box) -> bool:
    """Whether all outside the box is flat. A dark frame of a film hides the edges of its bars."""
    outside = np.ones(pixels.shape[:2], bool)
    outside[box] = False
    return bool(pixels[::3, ::3][outside[::3, ::3]].std(0).max() < _RINGING / 2)
