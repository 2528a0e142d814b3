"""The losses of metres, normals, edges and confidence, which are ours. Each gives one an image, from B×H×W maps."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from glassdepth.method.masked import masked_mean, masked_quantile
from glassdepth.method.windows import mean_nearby, resized, span_nearby

CONFIDENT_WITHIN = 1.1
_STEP = 0.05
"""Of log depth between neighbours, from which there is an edge between them."""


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


def is_smooth(true_disparity: Tensor) -> Tensor:
    return span_nearby(true_disparity.clamp(min=1e-6).log()[:, None], 1)[:, 0] < 2 * _STEP


def locally_aligned(true_disparity: Tensor, disparity: Tensor, known: Tensor) -> Tensor:
    """The log of a B×H×W truth, moved to the broad level of a B×h×w prediction. It keeps only its steps and details."""
    level, stride = disparity.log()[:, None], known.shape[2] // disparity.shape[2]
    # Sky and holes count as a deep step.
    truth = torch.maximum(true_disparity.clamp(min=1e-6).log()[:, None], resized(level, known) - 1.5)
    thinned = truth[..., ::stride, ::stride]
    span = span_nearby(torch.cat([level, thinned], 1), 2).sum(1, keepdim=True)
    calm = known[:, None, ::stride, ::stride] / (1 + (span / (2 * _STEP)).square()) + 1e-3
    sums = mean_nearby(mean_nearby(functional.avg_pool2d(torch.cat([(level - thinned) * calm, calm], 1), 2), 2), 1)
    return (truth + resized(sums[:, :1] / sums[:, 1:], known))[:, 0]


def two_sides_loss(near: Tensor, far: Tensor, logits: Tensor, target: Tensor, known: Tensor) -> Tensor:
    """How unlikely a log disparity is, if it lies about one of two disparities with heavy tails.

    An expected error would teach the two to meet half way, since a misplaced edge costs more than a blurred one.
    """
    to_near, to_far = (1 / (1 + ((side.log() - target) / 0.03).square()) for side in (near, far))
    return masked_mean(-torch.lerp(to_far, to_near, logits.sigmoid()).log(), known)
