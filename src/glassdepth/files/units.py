"""What the numbers in a depth map mean."""

import math

import numpy as np

from glassdepth.errors import GlassdepthError

Unit = str | float
"""m, cm or mm; or counts a metre, as TUM's 5000; or, below 1, metres a count, as RealSense's `depth_scale`."""

_NAMED = {"m": 1.0, "cm": 0.01, "mm": 0.001}
# Cameras mark "out of range" with the largest 16-bit value, which callers may have scaled to metres already.
_LARGEST = 65535 * np.array([1, 1 / 256, 1e-3, 1 / 4000, 1 / 5000, 1e-4])
# Renderers mark the background with the largest half float, or with a distance such as 1e10.
_LARGEST_HALF, _FARTHEST_M = 65504, 1e5


def metres_per_count(unit: Unit) -> float:
    try:
        number = _NAMED.get(unit) or float(unit)  # type: ignore[arg-type]
    except ValueError, TypeError:
        number = math.nan
    if not 0 < number < math.inf:
        raise GlassdepthError(f"a unit is m, cm, mm or the counts in a metre, such as 5000; not {unit!r}")
    return min(number, 1 / number)


def assumed_unit(values: np.ndarray) -> str:
    return "m" if values.dtype.kind == "f" else "mm"


def assumption(unit: str, depth_m: np.ndarray, option: str = "--unit") -> str:
    """What to tell a user who has stated no unit."""
    readings = depth_m[depth_m > 0]
    median = f", for a median of {np.median(readings[:: 1 + len(readings) // 10_000]):.3g} m" if len(readings) else ""
    name = "metres" if unit == "m" else "millimetres"
    return f"Assuming that depth is in {name}{median}; state another scale with {option}, such as 5000 counts a metre"


def to_metres(values: np.ndarray, unit: Unit | None = None) -> np.ndarray:
    """Float32 metres with 0 for unknown. Integers are millimetres and floats metres, unless `unit` says otherwise."""
    if values.dtype.itemsize == 1:
        raise GlassdepthError("8-bit values are a picture of depth, not depth; give 16-bit or float values")
    with np.errstate(over="ignore"):
        depth_m = values.astype(np.float32) * np.float32(
            metres_per_count(assumed_unit(values) if unit is None else unit)
        )
    known = (depth_m > 0) & (depth_m < _FARTHEST_M)
    peak = float(values.max(where=known, initial=0))
    marks = (*_LARGEST, _LARGEST_HALF) if values.dtype.kind == "f" else (65535, np.iinfo(values.dtype).max)
    if np.isclose(peak, marks, rtol=3e-7, atol=0).any():
        known &= values != peak
    return np.where(known, depth_m, np.float32(0))
