"""The losses of the repair network, which are ours. Each gives one an image, from B×H×W maps."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from glassdepth.method.masked import masked_mean
from glassdepth.method.windows import greatest_nearby

RIGHT_WITHIN = 1.05
_BEHIND = 0.02


def is_seen_through(readings: Tensor, truth: Tensor, tom_mask: Tensor) -> Tensor:
    """Readings from behind glass or from within a mirror, with the fringe that a camera's own errors give them."""
    fringe = greatest_nearby(tom_mask[:, None].float(), 1)[:, 0] > 0
    return (readings > 0) & (readings < truth * torch.where(tom_mask, 1 - _BEHIND, 0.8)) & fringe


def is_right(disparity: Tensor, truth: Tensor) -> Tensor:
    return (disparity < RIGHT_WITHIN * truth) & (RIGHT_WITHIN * disparity > truth)


def surface_loss(surface: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    """Large errors count for little more than middling ones, so that at an edge the result takes one side."""
    error = torch.log1p((surface / truth).log().abs() / math.log(RIGHT_WITHIN))
    return (error * weights).sum((1, 2)) / weights.sum((1, 2)).clamp(min=1)


def weighted_entropy(logits: Tensor, truth: Tensor, weights: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none")
    return masked_mean(entropy * weights, weights > 0)
