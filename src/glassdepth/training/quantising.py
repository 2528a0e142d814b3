"""Encoder features in fewer bits, so that tens of thousands of frames fit on a disk."""

import torch
from torch import Tensor


def quantised(features: Tensor, bits: int) -> dict[str, Tensor]:
    """Of levels×tokens×channels. Channels differ greatly in size, so each has its own range."""
    if bits == 16:
        return {"features": features.half()}
    low, high = features.float().aminmax(dim=1, keepdim=True)
    step = ((high - low) / (2**bits - 1)).clamp(min=1e-12)
    codes = ((features - low) / step).round().byte()
    if bits == 4:
        first, second = codes.chunk(2)
        codes = first << 4 | second
    return {"features": codes, "low": low, "step": step}


def restored(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """`stored` with its features as floats again."""
    if "step" not in stored:
        return stored
    codes, low, step = (stored.pop(name) for name in ("features", "low", "step"))
    if len(codes) < len(low):
        codes = torch.cat([codes >> 4, codes & 15])
    return stored | {"features": codes.float().mul_(step).add_(low)}
