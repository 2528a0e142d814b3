"""The network that a run starts from, and which of its weights learn."""

from dataclasses import replace
from pathlib import Path

import torch

from glassdepth.errors import GlassdepthError
from glassdepth.model.checkpoint import load_network, new_network
from glassdepth.model.network import DepthNetwork
from glassdepth.model.source import resolve
from glassdepth.training.muon import Muon, is_matrix
from glassdepth.training.recipe import Recipe

# Depth Anything builds these but never calls them, and distributed training waits for every gradient.
_UNUSED = ("mask_token", "fusion_stage.layers.0.residual_layer1.")


def first_network(recipe: Recipe) -> DepthNetwork:
    source = resolve(recipe.start, recipe.variant)
    if source.quantity == "depth":
        raise GlassdepthError(
            f"{recipe.start}: predicts metres, but the losses train disparity; start from a relative model"
        )
    torch.manual_seed(recipe.seed)
    if source.layout == "encoder":
        network = new_network(recipe.start, recipe.size_px, recipe.taps, recipe.head_width, recipe.adapter_blocks)
    else:
        network = load_network(source)
    if not recipe.mask_weight:
        # A mask head that is not trained along with the neck under it would give nonsense.
        network.mask_head = None
    elif network.mask_head is None:
        network.add_mask_head()
    # Local paths say nothing to whoever gets the checkpoint.
    fields = recipe.model_dump(mode="json") | {
        "start": Path(recipe.start).name if Path(recipe.start).exists() else recipe.start
    }
    preprocessing = replace(network.card.preprocessing, width=recipe.size_px, height=recipe.size_px)
    network.card = replace(network.card, recipe=fields, preprocessing=preprocessing, mask_offset=recipe.mask_offset)
    if recipe.encoder_rate:
        network.card = replace(network.card, encoder=None, encoder_revision=None)
    return network


def make_optimizer(network: DepthNetwork, recipe: Recipe) -> torch.optim.Optimizer:
    """Each group's full rate is kept as `peak_lr` for the schedule. Muon is for the head; the encoder keeps AdamW."""
    encoder: list[torch.Tensor] = []
    head: list[torch.Tensor] = []
    matrices: list[torch.Tensor] = []
    for name, parameter in network.named_parameters():
        in_encoder = name.startswith("depth.backbone.")
        parameter.requires_grad_(
            not any(part in name for part in _UNUSED) and not (in_encoder and recipe.encoder_rate == 0)
        )
        if parameter.requires_grad:
            head_group = matrices if recipe.optimizer == "muon" and is_matrix(parameter) else head
            (encoder if in_encoder else head_group).append(parameter)
    groups = [
        {"params": group, "peak_lr": rate}
        for group, rate in ((head, recipe.head_rate), (encoder, recipe.encoder_rate))
        if group
    ]
    if matrices:
        groups.append({"params": matrices, "peak_lr": recipe.head_rate, "orthogonal": True})
        return Muon(groups, weight_decay=recipe.weight_decay)
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)


def rate_share(step: int, total: int, warmup: int) -> float:
    """A linear warm-up times Depth Anything's polynomial decay."""
    return min(1, (step + 1) / (warmup + 1)) * (1 - step / total) ** 0.9
