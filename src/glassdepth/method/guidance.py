"""L_ToM, the regional guidance on transparent and mirror surfaces: §3.2, eq. 2–5.

Maps are B×H×W, and each function returns one loss an image, which is 0 where the region is empty.
"""

from typing import Literal

import torch
from torch import Tensor

from glassdepth.method.masked import (
    GUARD,
    least_squares_align,
    masked_deviation,
    masked_mean,
    robust_normalise,
    trimmed_sum,
)

GuidanceForm = Literal["signed", "floored", "printed", "least_squares"]


def gradient_magnitude(values: Tensor) -> Tensor:
    """|∇D| by forward differences, so one row and one column smaller. The paper names no operator."""
    corner = values[:, :-1, :-1]
    squared = (values[:, :-1, 1:] - corner).square() + (values[:, 1:, :-1] - corner).square()
    # The root's slope is infinite at 0, which is exactly where a surface faces the camera.
    return torch.where(squared > 0, squared.clamp(min=1e-30).sqrt(), 0)


def gradient_support(region: Tensor) -> Tensor:
    """Where `gradient_magnitude` reads nothing but pixels of the region."""
    return region[:, :-1, :-1] & region[:, :-1, 1:] & region[:, 1:, :-1]


def least_squares_guidance(gradient: Tensor, true_gradient: Tensor, region: Tensor) -> Tensor:
    """Eq. 2: the mean absolute error after a least-squares scale and shift."""
    error = least_squares_align(gradient, true_gradient, region) - torch.where(region, true_gradient, 0)
    return masked_mean(error.abs(), region)


def _trimmed_half_mean(residual: Tensor, region: Tensor) -> Tensor:
    return trimmed_sum(residual, region, keep_percent=80) / (2 * region.sum((1, 2)).clamp(min=1))


def robust_guidance(gradient: Tensor, true_gradient: Tensor, region: Tensor, floor: Tensor | None = None) -> Tensor:
    """Eq. 3–5: normalise both maps, drop each image's largest 20% of residuals, and divide the rest by 2M."""
    residual = robust_normalise(gradient, region, floor) - robust_normalise(true_gradient, region, floor)
    return _trimmed_half_mean(residual.abs(), region)


def signed_guidance(values: Tensor, truth: Tensor, region: Tensor, floor: Tensor) -> Tensor:
    """Ours: eq. 5 on the difference of the gradient vectors, in units of the truth's deviation alone.

    Eq. 3–4 take each map's own level and size out of it, so a flat pane and a round vessel can score alike.
    """
    deviation = masked_deviation(gradient_magnitude(truth), region)
    residual = gradient_magnitude(values - truth) / torch.maximum(deviation, floor).clamp(min=GUARD)[:, None, None]
    return _trimmed_half_mean(residual, region)


def guidance_loss(
    disparity: Tensor, truth: Tensor, known: Tensor, tom_mask: Tensor, form: GuidanceForm = "floored"
) -> Tensor:
    """L_ToM from disparities.

    A plane's disparity gradient is constant, so on the very surfaces that the loss is meant for, eq. 3's deviation
    is zero and eq. 4 amplifies rounding noise. "floored" is ours: it keeps the deviation at or above the mean true
    gradient magnitude of the whole image. Both disparities are normalised first, so that one floor suits both.
    """
    known = known & truth.isfinite()
    disparity, truth = robust_normalise(disparity, known), robust_normalise(truth, known)
    region, true_gradient = gradient_support(known & tom_mask), gradient_magnitude(truth)
    floor = masked_mean(true_gradient, gradient_support(known))
    if form == "signed":
        return signed_guidance(disparity, truth, region, floor)
    if form == "least_squares":
        return least_squares_guidance(gradient_magnitude(disparity), true_gradient, region)
    return robust_guidance(gradient_magnitude(disparity), true_gradient, region, floor if form == "floored" else None)
