"""What callers hand over in Python, as NumPy arrays."""

import os
import sys
from typing import Any

import numpy as np
from PIL import Image

from glassdepth.errors import GlassdepthError

Source = Any
"""A path, a NumPy array, a PyTorch tensor or a PIL image."""


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_tensor(source: object) -> bool:
    """A program that holds a tensor has imported torch, and no other should have to."""
    return "torch" in sys.modules and isinstance(source, sys.modules["torch"].Tensor)


def as_array(source: Source, what: str) -> np.ndarray:
    """Masked values become 0."""
    if is_tensor(source):
        tensor = source.detach().cpu()
        return (tensor.float() if tensor.is_floating_point() else tensor).numpy()
    if isinstance(source, np.ndarray | Image.Image):
        return np.asarray(source.filled(0) if isinstance(source, np.ma.MaskedArray) else source)
    raise GlassdepthError(f"{what} must be a path, a NumPy array, a tensor or a PIL image, not {type(source).__name__}")
