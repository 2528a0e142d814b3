"""What a device can do under PyTorch, and what it says when it cannot."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from glassdepth.errors import GlassdepthError


def has_native_bf16(device: str) -> bool:
    """Emulated bf16 is slower than float32."""
    if device.startswith("cuda"):
        return torch.cuda.is_bf16_supported(False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def naming_out_of_memory(advice: str = "close other programs that use it, or pass --device cpu") -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # The driver, cuDNN and MPS report it as plain errors.
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise
        raise GlassdepthError(f"the GPU is out of memory; {advice}") from error
