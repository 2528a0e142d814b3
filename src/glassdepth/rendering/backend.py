"""Starts Mitsuba on its LLVM backend. Import `mi` and `dr` from here."""

import ctypes.util
import os
import sys
from typing import Any

from glassdepth.errors import GlassdepthError

_INSTALL = "install LLVM 19 (sudo apt-get install libllvm19, or brew install llvm) or name it in DRJIT_LIBLLVM_PATH"

# Dr.Jit takes any LLVM that it finds and crashes on 15, which Debian 12 has by default.
if sys.platform == "linux" and "DRJIT_LIBLLVM_PATH" not in os.environ:
    _library = next(filter(None, (ctypes.util.find_library(f"LLVM-{version}") for version in (19, 20, 21, 18))), None)
    if _library is None:
        raise GlassdepthError(f"rendering needs a system library: {_INSTALL}")
    os.environ["DRJIT_LIBLLVM_PATH"] = _library

import drjit as dr
import mitsuba as mi
import numpy as np

try:
    mi.set_variant("llvm_ad_rgb")
except ImportError as error:
    raise GlassdepthError(f"rendering could not load LLVM: {_INSTALL}") from error

# With one thread, as on one core, Dr.Jit has no worker to run its kernels, and waits for ever.
dr.set_thread_count(max(2, dr.thread_count()))

# Mitsuba's array types only exist once a variant is set, so annotations cannot name them.
Lanes = Any

__all__ = ["Lanes", "dr", "from_vectors", "mi", "to_vectors"]


def to_vectors(rows: np.ndarray) -> Lanes:
    """From N×3. Dr.Jit compiles a 2-D array's length and a 1-D array's alignment into the kernel that reads it."""
    index = dr.arange(mi.UInt32, len(rows))
    return dr.gather(mi.Vector3f, mi.Float(rows.astype(np.float32).ravel()), index)


def from_vectors(vectors: Lanes) -> np.ndarray:
    """As 3×N, an axis at a time, so that no kernel is compiled for this N."""
    return np.stack([axis.numpy() for axis in vectors])
