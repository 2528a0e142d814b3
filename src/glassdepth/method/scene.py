"""The losses of metres, normals and confidence, which are ours. Each gives one an image, from B×H×W maps."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from glassdepth.method.masked import masked_mean, masked_quantile

CONFIDENT_WITHIN = 1.1


def entropy_loss(logits: Tensor, truth: Tensor, chosen: Tensor) -> Tensor:
    """Plain cross-entropy, so that the probabilities are calibrated."""
    return masked_mean(functional.binary_cross_entropy_with_logits(logits, truth.float(), reduction="none"), chosen)


def log_error(depth_m: Tensor, true_disparity: Tensor) -> Tensor:
    return (depth_m * true_disparity.clamp(min=1e-6)).log()


def patch_loss(patch_depth_m: Tensor, true_disparity: Tensor, known: Tensor) -> Tensor:
    """The absolute log error of each patch, against the mean disparity of its known pixels."""
    total, share = (
        functional.adaptive_avg_pool2d(maps[:, None], patch_depth_m.shape[1:])[:, 0]  # type: ignore[arg-type]
        for maps in (true_disparity * known, known.float())
    )
    return masked_mean(log_error(patch_depth_m, total / share.clamp(min=1e-6)).abs(), share > 0.25 * share.amax())


def is_right_but_for_scale(error: Tensor, known: Tensor) -> Tensor:
    """Which log errors lie within `CONFIDENT_WITHIN` of their image's median."""
    return (error - masked_quantile(error, known, 0.5)[:, None, None]).abs() < math.log(CONFIDENT_WITHIN)


def normals_loss(normals: Tensor, truth: Tensor) -> Tensor:
    """The chord between B×3×H×W unit vectors, which is near their angle. A truth of zero is unknown."""
    return masked_mean(torch.sqrt((normals - truth).square().sum(1) + 1e-4), truth.any(1))
