"""Low-rank adapters (Hu et al., arXiv 2106.09685) in an encoder's last blocks."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize


class _LowRankChange(nn.Module):
    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.lora_down = nn.Linear(layer.in_features, rank, bias=False).weight
        self.lora_up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, weight: Tensor) -> Tensor:
        return weight.addmm(self.lora_up, self.lora_down)


def last_blocks(encoder: Any, count: int) -> list[nn.Module]:
    blocks = list(encoder.encoder.layer)
    return blocks[max(0, len(blocks) - count) :]


def add_lora(encoder: Any, rank: int, blocks: int) -> None:
    for layer in [layer for block in last_blocks(encoder, blocks) for layer in block.modules()]:
        if isinstance(layer, nn.Linear):
            parametrize.register_parametrization(layer, "weight", _LowRankChange(layer, rank), unsafe=True)


def lora_weights(encoder: nn.Module) -> dict[str, Tensor]:
    """Keyed by their order, since transformers renames its layers from release to release."""
    weights = [weight for name, weight in encoder.named_parameters() if ".lora_" in name]
    return {str(index): weight for index, weight in enumerate(weights)}


def without_lora(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """A state as it was before the adapters were added."""
    kept = {key: value for key, value in state.items() if ".lora_" not in key}
    return {key.replace("parametrizations.weight.original", "weight"): value for key, value in kept.items()}


def merge_lora(encoder: nn.Module) -> None:
    """Fold the adapters into their layers, after which they cost nothing."""
    for layer in list(filter(parametrize.is_parametrized, encoder.modules())):
        parametrize.remove_parametrizations(layer, "weight")
