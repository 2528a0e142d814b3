"""What runs a network, and the choice between the ways of doing so."""

import ctypes
import platform
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, Protocol, get_args

import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.model.source import BUNDLED, ModelSource

Precision = Literal["auto", "float", "int8"]
Outputs = tuple[np.ndarray, np.ndarray | None]
"""The network's map and its ToM logits, both h×w float32."""


class Engine(Protocol):
    device: str
    """In words, for the user."""

    def many_calls(self) -> AbstractContextManager[int]:
        """Favour throughput for a while. Gives the number of threads that it takes to keep the device busy."""
        return nullcontext(3)

    def warm_up(self, photo_size: tuple[int, int]) -> None:
        """Have the next call at this size do all that would speed up later ones."""
        return

    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        """Run on H×W×3 uint8. Several threads may call at once."""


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
    if source.layout == "encoder":
        raise GlassdepthError(f"{source.name}: is an encoder with no depth head; train one on it first")
    if device == "cpu" and source.layout != "foreign":
        from glassdepth.model.openvino_engine import OpenVinoEngine

        # Only the bundled model's loss under int8 has been measured, and only x86 is known to gain from it.
        by_default = source.name == BUNDLED and platform.machine() in {"x86_64", "AMD64"}
        return OpenVinoEngine(source, int8=by_default if precision == "auto" else precision == "int8")
    if precision == "int8":
        raise GlassdepthError("int8 is for Depth Anything and glassdepth models on a CPU")
    if device.startswith("cuda") and source.layout != "foreign":
        from glassdepth.model.cuda_engine import CudaEngine

        return CudaEngine(source, device)
    from glassdepth.model.torch_engine import ForeignEngine, TorchEngine

    return ForeignEngine(source, device) if source.layout == "foreign" else TorchEngine(source, device)
