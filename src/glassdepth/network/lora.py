"""peft's low-rank adapters in an encoder's last blocks."""

from typing import Any

from torch import Tensor, nn

from glassdepth.extras import needs_extra


def last_blocks(encoder: Any, count: int) -> list[nn.Module]:
    blocks = list(encoder.encoder.layer)
    return blocks[max(0, len(blocks) - count) :]


def add_lora(encoder: Any, rank: int, blocks: int) -> None:
    with needs_extra("train"):
        import peft

    chosen = {layer for block in last_blocks(encoder, blocks) for layer in block.modules()}
    names = [name for name, layer in encoder.named_modules() if layer in chosen and isinstance(layer, nn.Linear)]
    peft.inject_adapter_in_model(peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=names), encoder)


def lora_weights(encoder: nn.Module) -> dict[str, Tensor]:
    """Keyed by their order, since transformers renames its layers from release to release."""
    weights = [weight for name, weight in encoder.named_parameters() if ".lora_" in name]
    return {str(index): weight for index, weight in enumerate(weights)}


def without_lora(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """A state as it was before the adapters were added."""
    return {key.replace(".base_layer.", "."): value for key, value in state.items() if ".lora_" not in key}


def merge_lora(encoder: nn.Module) -> None:
    """Fold the adapters into their layers, after which they cost nothing."""
    layer: Any
    for name, layer in list(encoder.named_modules()):
        if hasattr(layer, "base_layer"):
            layer.merge()
            encoder.set_submodule(name, layer.base_layer)
