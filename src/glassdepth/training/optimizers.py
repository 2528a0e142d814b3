"""Which optimiser moves which weights, and how fast."""

import torch
from torch import Tensor

from glassdepth.training.muon import Muon, is_matrix
from glassdepth.training.recipe import Recipe


def optimizer_of(head: list[Tensor], encoder: list[Tensor], recipe: Recipe) -> torch.optim.Optimizer:
    """Each group's full rate is kept as `peak_lr` for the schedule. Muon is for the head; the encoder keeps AdamW."""
    matrices = {weight: None for weight in head if recipe.optimizer == "muon" and is_matrix(weight)}
    rest = [weight for weight in head if weight not in matrices]
    groups = [
        {"params": group, "peak_lr": rate}
        for group, rate in ((rest, recipe.head_rate), (encoder, recipe.encoder_rate))
        if group
    ]
    if matrices:
        groups.append({"params": list(matrices), "peak_lr": recipe.head_rate, "orthogonal": True})
        return Muon(groups, weight_decay=recipe.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)


def rate_share(step: int, total: int, warmup: int) -> float:
    """A linear warm-up times Depth Anything's polynomial decay."""
    return min(1, (step + 1) / (warmup + 1)) * (1 - step / total) ** 0.9
