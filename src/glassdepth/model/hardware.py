"""Which of PyTorch's speed-ups a device can use."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch


def has_native_bf16(device: str) -> bool:
    """Emulated bf16 is slower than float32."""
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def compiled(work: Callable[..., Any]) -> Callable[..., Any]:
    """For CUDA: `work` with its small kernels fused, on its first call at each shape."""
    # A missing C compiler must not end a long job half way.
    torch._dynamo.config.suppress_errors = True
    return torch.compile(work, dynamic=False, disable=not find_spec("triton"))


def compile_blocks(encoder: torch.nn.Module) -> None:
    """A transformer's blocks are alike, so they share one compilation."""
    for block in encoder.get_submodule("encoder.layer").children():
        block.forward = compiled(block.forward)
