"""Carries weighted readings across a map, in ways that can be differentiated and traced. Maps are B×C×H×W."""

import torch
from torch import Tensor
from torch.nn import functional

from glassdepth.method.windows import resized

_TINY = 1e-12


def _gathered(maps: Tensor, levels: int, falloff: float) -> Tensor:
    """A sum of ever wider averages, each counting `falloff` times the one before: a blur with heavy tails."""
    if not levels:
        return maps + falloff * maps.mean((2, 3), keepdim=True)
    wider = _gathered(functional.avg_pool2d(maps, 4, 2, 1), levels - 1, falloff)
    return maps + falloff * resized(wider, maps)


def spread(values: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted mean of what lies near each pixel, and the log of how much weight that is."""
    sums = _gathered(torch.cat([values * weights, weights], 1), 5, 0.4)
    support = sums[:, -1:] + 1e-7
    return sums[:, :-1] / support, support.log()


def spread_within(values: Tensor, weights: Tensor, layers: Tensor) -> tuple[Tensor, Tensor]:
    """As `spread`, but mostly between pixels that have large shares in the same of B×K×H×W `layers`."""
    terms = torch.cat([values * weights, weights], 1)
    sums = _gathered((terms[:, :, None] * layers[:, None]).flatten(1, 2), 5, 0.3)
    sums = (sums.reshape(-1, terms.shape[1], *layers.shape[1:]) * layers[:, None]).sum(2)
    support = sums[:, -1:] + 1e-10
    return sums[:, :-1] / support, support.log()


def spread_planes(disparity: Tensor, weights: Tensor) -> Tensor:
    """At each pixel, the plane that best fits the weighted disparity near it. A wall goes on across its mirror."""
    ones = torch.ones_like(weights)
    x, y = ones.cumsum(3) / weights.shape[3] - 0.5, ones.cumsum(2) / weights.shape[3] - 0.4
    terms = torch.cat([ones, x, y, disparity, x * x, x * y, y * y, disparity * x, disparity * y], 1)
    sums = _gathered(functional.avg_pool2d(terms * weights, 4), 3, 0.7)
    mean_x, mean_y, mean, xx, xy, yy, along_x, along_y = (sums[:, 1:] / (sums[:, :1] + _TINY)).split(1, 1)
    xx, xy, yy = xx - mean_x * mean_x + 2e-5, xy - mean_x * mean_y, yy - mean_y * mean_y + 2e-5
    along_x, along_y, determinant = along_x - mean * mean_x, along_y - mean * mean_y, xx * yy - xy * xy + _TINY
    slope_x, slope_y = (yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant
    planes = resized(torch.cat([slope_x, slope_y, mean - slope_x * mean_x - slope_y * mean_y], 1), weights)
    return planes[:, :1] * x + planes[:, 1:2] * y + planes[:, 2:]


def weighted_mean(maps: Tensor, weights: Tensor) -> Tensor:
    return (maps * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + _TINY)


def robustly_fitted(predicted: Tensor, readings: Tensor, weights: Tensor) -> Tensor:
    """`predicted` under the scale and shift that most of the weighted readings agree on. Those are about 1."""
    centred = predicted - weighted_mean(predicted, weights)
    centred = centred / (weighted_mean(centred.abs(), weights) + 1e-6 * predicted.abs().mean((2, 3), True) + _TINY)
    kept = weights
    for _ in range(4):
        own, level = centred - weighted_mean(centred, kept), weighted_mean(readings, kept)
        scale = weighted_mean(own * (readings - level), kept) / (weighted_mean(own * own, kept) + 1e-4)
        fitted = scale.clamp(min=0) * own + level
        error = (fitted - readings).abs() / (readings + 0.3)
        kept = weights / (1 + (error / (weighted_mean(error, kept) + 1e-3)).square())
    return fitted.clamp(0.03, 30)
