"""Per-image statistics over the chosen pixels of B×H×W maps. An image with none chosen gives 0."""

import torch
from torch import Tensor

GUARD = 1e-8


def masked_sum(values: Tensor, chosen: Tensor) -> Tensor:
    return torch.where(chosen, values, 0).sum((1, 2))


def masked_mean(values: Tensor, chosen: Tensor) -> Tensor:
    return masked_sum(values, chosen) / chosen.sum((1, 2)).clamp(min=1)


def _ascending(values: Tensor, chosen: Tensor) -> Tensor:
    """Each image's chosen values in order, then filler. Sorting all of them keeps shapes fixed, so nothing syncs."""
    return torch.where(chosen, values, torch.inf).flatten(1).sort(1).values


def masked_quantile(values: Tensor, chosen: Tensor, share: Tensor | float) -> Tensor:
    """Interpolates between neighbours, as NumPy does. `share` is one number or one an image."""
    count = chosen.sum((1, 2))
    position = (count - 1).clamp(min=0) * share
    neighbours = _ascending(values, chosen).gather(1, torch.stack([position.floor(), position.ceil()], 1).long())
    below, above = torch.where(count[:, None] > 0, neighbours, 0).unbind(1)
    return below + (above - below) * position.frac()


def trimmed_sum(values: Tensor, chosen: Tensor, keep_percent: int) -> Tensor:
    """The sum of each image's smallest values, rounding their number down."""
    ordered = _ascending(values, chosen)
    kept = torch.arange(ordered.shape[1], device=values.device) < (chosen.sum((1, 2)) * keep_percent // 100)[:, None]
    return torch.where(kept, ordered, 0).sum(1)


def _centred(values: Tensor, chosen: Tensor) -> Tensor:
    values = torch.where(chosen, values, 0)
    return torch.where(chosen, values - masked_quantile(values, chosen, 0.5)[:, None, None], 0)


def masked_deviation(values: Tensor, chosen: Tensor) -> Tensor:
    """Eq. 3's scale: the mean absolute deviation from the median."""
    return masked_mean(_centred(values, chosen).abs(), chosen)


def robust_normalise(values: Tensor, chosen: Tensor, floor: Tensor | None = None) -> Tensor:
    """Eq. 3–4, which are MiDaS's too: subtract the median, divide by the mean absolute deviation from it.

    `floor` bounds each image's divisor from below. Pixels that are not chosen come out as 0.
    """
    centred = _centred(values, chosen)
    scale = masked_mean(centred.abs(), chosen)
    if floor is not None:
        scale = torch.maximum(scale, floor)
    return centred / scale.clamp(min=GUARD)[:, None, None]


def least_squares_align(values: Tensor, target: Tensor, chosen: Tensor) -> Tensor:
    """`values` under the scale and shift that bring them nearest to `target`. Other pixels come out as 0."""
    level = masked_mean(target, chosen)[:, None, None]
    centred = torch.where(chosen, values - masked_mean(values, chosen)[:, None, None], 0)
    covariance = masked_mean(centred * torch.where(chosen, target - level, 0), chosen)
    scale = covariance / masked_mean(centred.square(), chosen).clamp(min=GUARD**2)
    return torch.where(chosen, scale[:, None, None] * centred + level, 0)
