"""Fusion of differently lit images: §3.3."""

from collections.abc import Callable, Iterable

from torch import Tensor


def fuse_latents(
    shots: Iterable[Tensor], encode: Callable[[Tensor], Tensor], decode: Callable[[Tensor], Tensor]
) -> Tensor:
    """Decode the mean of the shots' latents. One shot is held at a time."""
    total, count = None, 0
    for shot in shots:
        # In float64 the order of the shots leaves no trace in the float32 mean.
        latent = encode(shot).cpu().double()
        total, count = latent if total is None else total + latent, count + 1
    if total is None:
        raise ValueError("there is nothing to fuse")
    return decode((total / count).float())
