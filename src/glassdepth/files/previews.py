"""Pictures of maps, for people to look at."""

from collections.abc import Sequence

import cv2
import numpy as np

_COLOURS = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_INFERNO).reshape(256, 1, 3)[..., ::-1].copy()


def display_range(values: np.ndarray, chosen: np.ndarray | None = None) -> tuple[float, float]:
    """Percentiles, so that a few extreme pixels do not flatten the rest."""
    stride = max(1, min(values.shape) // 128)
    low, high = np.percentile(
        values[chosen] if chosen is not None and chosen.any() else values[::stride, ::stride], (1, 99)
    )
    return float(low), float(high)


def as_levels(shares: np.ndarray) -> np.ndarray:
    """From [0, 1] to uint8."""
    return np.rint(shares * 255).astype(np.uint8)


def shares_of_range(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    low, high = limits
    return ((values - low) * (1 / (high - low) if high > low else 0)).clip(0, 1)


def coloured(levels: np.ndarray) -> np.ndarray:
    return cv2.applyColorMap(levels, _COLOURS)


def colourise(values: np.ndarray, limits: tuple[float, float] | None = None) -> np.ndarray:
    """H×W×3 uint8 in which large values, so near things in a disparity, are bright."""
    return coloured(as_levels(shares_of_range(values, limits or display_range(values))))


def normals_picture(normals: np.ndarray) -> np.ndarray:
    """As editors take them: red is right, green is up and blue is toward the viewer."""
    signed = cv2.multiply(normals, (127.5, -127.5, -127.5, 0), dtype=cv2.CV_8S)  # type: ignore[call-overload]
    return signed.view(np.uint8) ^ np.uint8(128)


def tint(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The photo with cyan over a mask or a map of probabilities."""
    share = 0.6 * mask[..., None]
    return (pixels * (1 - share) + np.array([0, 230, 255]) * share).astype(np.uint8)


def contact_sheet(rows: Sequence[Sequence[np.ndarray]], cell_px: int = 224) -> np.ndarray:
    """A grid of RGB pictures, each fitted into a cell of the first one's shape."""
    height, width = rows[0][0].shape[:2]
    cell = (cell_px, max(1, round(cell_px * height / width)))
    sheet = np.zeros((len(rows) * cell[1], max(map(len, rows)) * cell[0], 3), np.uint8)
    for row, pictures in enumerate(rows):
        strip = np.hstack([cv2.resize(picture, cell, interpolation=cv2.INTER_AREA) for picture in pictures])
        sheet[row * cell[1] : (row + 1) * cell[1], : strip.shape[1]] = strip
    return sheet
