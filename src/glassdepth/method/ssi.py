"""L_ssi of §4.2: the scale-and-shift-invariant loss of MiDaS (Ranftl et al., arXiv 1907.01341)."""

from typing import Literal

import torch
from torch import Tensor

from glassdepth.method.masked import least_squares_align, masked_mean, masked_sum, robust_normalise, trimmed_sum

SsiForm = Literal["trimmed", "absolute", "squared"]


def gradient_matching(residual: Tensor, known: Tensor) -> Tensor:
    """MiDaS's multi-scale term: absolute forward differences of the residual at strides 1, 2, 4 and 8."""
    total = residual.new_zeros(len(residual))
    for stride in (1, 2, 4, 8):
        values, inside = residual[:, ::stride, ::stride], known[:, ::stride, ::stride]
        across = masked_sum(values.diff(dim=2).abs(), inside[:, :, 1:] & inside[:, :, :-1])
        down = masked_sum(values.diff(dim=1).abs(), inside[:, 1:] & inside[:, :-1])
        total = total + (across + down) / inside.sum((1, 2)).clamp(min=1)
    return total


def ssi_loss(
    disparity: Tensor, truth: Tensor, known: Tensor, form: SsiForm = "trimmed", gradient_weight: float = 0.5
) -> Tensor:
    """One loss an image, from B×H×W disparities. The forms are MiDaS's ssitrim, ssimae and ssimse.

    The truth is normalised in every form, so that its unit cannot change this loss's weight beside another.
    """
    known = known & truth.isfinite()
    truth = robust_normalise(truth, known)
    aligned = least_squares_align(disparity, truth, known) if form == "squared" else robust_normalise(disparity, known)
    residual = aligned - truth
    if form == "trimmed":
        data = trimmed_sum(residual.abs(), known, keep_percent=80) / known.sum((1, 2)).clamp(min=1)
    else:
        data = masked_mean(residual.square() if form == "squared" else residual.abs(), known)
    return data / 2 + gradient_weight * gradient_matching(residual, known)


def relative_loss(disparity: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """Ours, not the paper's: the aligned error as a share of the truth, one an image.

    L_ssi counts a disparity error alike everywhere, yet the same error is ten times the share of a depth ten times
    as far. Truth under a quarter of the image's mean counts as that quarter, or the sky would outweigh the rest.
    """
    known = known & truth.isfinite()
    truth = torch.where(known, truth, 1)
    divisor = torch.maximum(truth, masked_mean(truth, known)[:, None, None] / 4).clamp(min=1e-6)
    return masked_mean((least_squares_align(disparity, truth, known) - truth).abs() / divisor, known)
