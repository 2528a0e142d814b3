"""Lossless preparation of maps for a zip archive, which on its own hardly shrinks floats.

Each value's bits are read as an integer and predicted from the three neighbours above and to its left. What remains is
small wherever the map is smooth, and is stored a byte plane at a time.
"""

import numpy as np
from numpy.typing import DTypeLike


def coarsen(values: np.ndarray, bits: int) -> np.ndarray:
    """Round floats to `bits` bits after the leading one, so that they pack smaller. Steps are at most 2^-bits."""
    dropped, whole = np.finfo(values.dtype).nmant - bits, values.view(f"u{values.itemsize}")
    return ((whole + (1 << dropped >> 1)) >> dropped << dropped).view(values.dtype)


def pack(values: np.ndarray) -> tuple[np.ndarray, int]:
    """Byte planes of a …×H×W array, and the number of low bits that were zero throughout and are left out."""
    size = values.itemsize
    whole = np.ascontiguousarray(values).view(f"u{size}")
    used = int(np.bitwise_or.reduce(whole, axis=None))
    shift = max(0, (used & -used).bit_length() - 1)
    rest, zero = whole >> shift, whole.dtype.type(0)
    signed = np.diff(np.diff(rest, axis=-1, prepend=zero), axis=-2, prepend=zero).view(f"i{size}")
    # The sign moves to the lowest bit, so that small remainders of either sign leave the high bytes zero.
    folded = ((signed << 1) ^ (signed >> (8 * size - 1))).view(whole.dtype)
    planes = max(1, (int(folded.max()).bit_length() + 7) // 8)
    return np.stack([(folded >> 8 * plane).astype(np.uint8) for plane in range(planes)]), shift


def unpack(planes: np.ndarray, shift: int, dtype: DTypeLike) -> np.ndarray:
    whole = planes[-1].astype(f"u{np.dtype(dtype).itemsize}")
    for plane in planes[-2::-1]:
        whole <<= 8
        whole |= plane
    whole = (whole >> 1) ^ -(whole & 1)
    for axis in (-1, -2):
        np.cumsum(whole, axis, whole.dtype, whole)
    return (whole << shift).view(dtype)
