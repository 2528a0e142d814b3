"""Which of PyTorch's speed-ups a device can use."""

from importlib.util import find_spec

import torch


def has_native_bf16(device: str) -> bool:
    """Emulated bf16 is slower than float32."""
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def compile_blocks(encoder: torch.nn.Module) -> None:
    """On CUDA, fuse each transformer block's small kernels. The blocks are alike, so they share one compilation."""
    if next(encoder.parameters()).is_cuda and find_spec("triton"):
        # A missing C compiler must not end a long job half way.
        torch._dynamo.config.suppress_errors = True
        for block in encoder.get_submodule("encoder.layer").children():
            block.compile()
