"""Starts Mitsuba on the CPU, or on the GPU if GLASSDEPTH_RENDER_DEVICE is "cuda". Import `mi` and `dr` from here."""

import ctypes.util
import os
import sys
from typing import Any

from glassdepth.errors import GlassdepthError

_DEVICE = os.environ.get("GLASSDEPTH_RENDER_DEVICE", "cpu")
_INSTALL = "install LLVM 19 (sudo apt-get install libllvm19, or brew install llvm) or name it in DRJIT_LIBLLVM_PATH"

# Dr.Jit takes any LLVM that it finds and crashes on 15, which Debian 12 has by default.
if _DEVICE == "cpu" and sys.platform == "linux" and "DRJIT_LIBLLVM_PATH" not in os.environ:
    _library = next(filter(None, (ctypes.util.find_library(f"LLVM-{version}") for version in (19, 20, 21, 18))), None)
    if _library is None:
        raise GlassdepthError(f"rendering needs a system library: {_INSTALL}")
    os.environ["DRJIT_LIBLLVM_PATH"] = _library

import drjit as dr
import mitsuba as mi
import numpy as np
import pyoidn
import torch

try:
    mi.set_variant("llvm_ad_rgb" if _DEVICE == "cpu" else "cuda_ad_rgb")
    mi.load_dict({"type": "scene"})
except (ImportError, RuntimeError) as error:
    _lacking = f"LLVM: {_INSTALL}" if _DEVICE == "cpu" else "CUDA and OptiX, which come with NVIDIA's driver"
    raise GlassdepthError(f"rendering could not load {_lacking}") from error

# With one thread, as on one core, Dr.Jit has no worker to run its kernels, and waits for ever.
dr.set_thread_count(max(2, dr.thread_count()))

# Mitsuba's array types only exist once a variant is set, so annotations cannot name them.
Lanes = Any

__all__ = ["Lanes", "denoised", "dr", "from_vectors", "mi", "to_vectors"]


def to_vectors(rows: np.ndarray) -> Lanes:
    """From N×3. Dr.Jit compiles a 2-D array's length and a 1-D array's alignment into the kernel that reads it."""
    index = dr.arange(mi.UInt32, len(rows))
    return dr.gather(mi.Vector3f, mi.Float(rows.astype(np.float32).ravel()), index)


def from_vectors(vectors: Lanes) -> np.ndarray:
    """As 3×N, an axis at a time, so that no kernel is compiled for this N."""
    return np.stack([axis.numpy() for axis in vectors])


def denoised(radiance: np.ndarray, albedo: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Each is H×W×3. The denoiser runs wherever its inputs lie."""
    images = (torch.from_numpy(image).to(_DEVICE) for image in (radiance, albedo, normal))
    return pyoidn.denoise(*images, hdr=True, quality="fast").cpu().numpy()
