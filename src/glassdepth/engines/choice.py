"""Which device and which engine run a model."""

import ctypes
import platform
import sys
from typing import get_args

from glassdepth.checkpoints.source import ModelSource
from glassdepth.choices import Precision
from glassdepth.engines.interface import Engine
from glassdepth.errors import GlassdepthError


def _best_device() -> str:
    """Importing torch takes seconds, so it is only asked where there can be a GPU."""
    if (sys.platform, platform.machine()) != ("darwin", "arm64"):
        try:
            ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
        except OSError:
            return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def choose_device(device: str) -> str:
    """A torch device name for "auto", "cpu", "cuda", "cuda:N" or "mps"."""
    if device in {"auto", "cpu"}:
        return _best_device() if device == "auto" else device
    import torch

    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    present = [
        "auto",
        "cpu",
        *(["cuda", *gpus] if gpus else []),
        *(["mps"] if torch.backends.mps.is_available() else []),
    ]
    if device not in present:
        raise GlassdepthError(f"there is no device {device!r} here; choose from {', '.join(present)}")
    return device


def start_engine(source: ModelSource, device: str, precision: Precision = "auto") -> Engine:
    device = choose_device(device)
    if precision not in get_args(Precision):
        raise GlassdepthError(f"there is no precision {precision!r}; choose from {', '.join(get_args(Precision))}")
    if device == "cpu" and source.spec.is_staged:
        from glassdepth.engines.openvino_engine import OpenVinoEngine

        # Only the bundled model's loss under int8 has been measured, and only x86 is known to gain from it.
        by_default = source.is_bundled and platform.machine() in {"x86_64", "AMD64"}
        return OpenVinoEngine(source, int8=by_default if precision == "auto" else precision == "int8")
    if precision == "int8":
        raise GlassdepthError("int8 is for Depth Anything and glassdepth models on a CPU")
    if not source.spec.is_staged:
        from glassdepth.engines.processor_engine import ProcessorEngine

        return ProcessorEngine(source, device)
    if device.startswith("cuda"):
        from glassdepth.engines.cuda_engine import CudaEngine

        return CudaEngine(source, device)
    from glassdepth.engines.torch_engine import TorchEngine

    return TorchEngine(source, device)
