"""The network that a run starts from, and which of its weights learn."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import torch

from glassdepth.checkpoints.card import Card
from glassdepth.checkpoints.hub import published_encoder
from glassdepth.checkpoints.loading import load_network, new_network
from glassdepth.checkpoints.source import ModelSource, resolve
from glassdepth.checkpoints.variants import published_licence
from glassdepth.errors import GlassdepthError
from glassdepth.network.base import UNUSED_WEIGHTS, Network
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.lora import add_lora, last_blocks, lora_weights, merge_lora
from glassdepth.network.preprocessing import PATCH_PX
from glassdepth.network.reader import Reader
from glassdepth.network.spec import SCENE_HEADS, AdapterSpec, EncoderSpec
from glassdepth.training.optimizers import optimizer_of
from glassdepth.training.recipe import Recipe

_NEED_STAGES = ("mask_weight", "scene_weight", "cache_features", "feature_dropout", "tuned_blocks", "lora_rank")
_READER = AdapterSpec(blocks=2, width=128)


def _settled(recipe: Recipe, source: ModelSource) -> Recipe:
    """What the recipe leaves unset stays as its start has it."""
    spec, mask = source.spec, source.spec.heads.get("mask")
    recipe = recipe.filled(
        size_px=min(spec.preprocessing.width, spec.preprocessing.height),
        mask_weight=0.0 if mask is None else (source.card.recipe or {}).get("mask_weight") or 1.0,
        mask_offset=(mask or {}).get("offset", 0.0),
        scene_weight=1.0 if spec.reader or recipe.frozen_trunk else 0.0,
    )
    if spec.quantity == "depth":
        raise GlassdepthError(
            f"{recipe.start}: predicts metres, but the losses train disparity; start from a relative model"
        )
    if spec.is_staged or source.layout == "encoder":
        if recipe.side_px % PATCH_PX:
            raise GlassdepthError(f"size_px: must be a multiple of {PATCH_PX} for {recipe.start}")
    elif wanted := [name for name in _NEED_STAGES if getattr(recipe, name)]:
        raise GlassdepthError(f"{wanted[0]}: needs a start of DINOv2, Depth Anything or glassdepth, not {recipe.start}")
    return recipe


def _open_encoder(network: StagedNetwork, source: ModelSource, recipe: Recipe) -> EncoderSpec:
    """Add the adapters that the recipe asks for, and say how the encoder will stand to its origin."""
    encoder, layers = network.spec.encoder, network.encoder.config.num_hidden_layers
    blocks = min(recipe.tuned_blocks or layers, layers)
    if encoder.lora_rank and (encoder.lora_rank, encoder.lora_blocks) != (recipe.lora_rank, blocks):
        merge_lora(network.encoder)
        changed = max(encoder.tuned_blocks, encoder.lora_blocks)
        encoder = replace(encoder, tuned_blocks=changed, lora_rank=0, lora_blocks=0)
    if not (recipe.lora_rank or recipe.tuned_blocks):
        return EncoderSpec()
    if source.is_on_the_hub and source.layout == "folder" and encoder == EncoderSpec():
        encoder = published_encoder(source.name)
    if not recipe.lora_rank:
        return replace(encoder, tuned_blocks=max(encoder.tuned_blocks, blocks))
    if not encoder.lora_rank:
        add_lora(network.encoder, recipe.lora_rank, blocks)
    return replace(encoder, lora_rank=recipe.lora_rank, lora_blocks=blocks)


def _fit_heads(network: StagedNetwork, recipe: Recipe) -> None:
    """A head that is not trained along with the neck under it would give nonsense, so it is removed."""
    heads: dict[str, dict[str, Any]] = {"mask": {"offset": recipe.mask_offset}} if recipe.mask_weight else {}
    if not recipe.scene_weight:
        network.set_reader(None)
    elif not network.spec.reader:
        network.set_reader(_READER)
        with torch.no_grad():
            cast(Reader, network.reader).standardise_on(network.encode(network.example_inputs()))
    network.set_heads(heads | {name: {} for name in SCENE_HEADS if recipe.scene_weight})


def first_network(recipe: Recipe) -> tuple[Network, Card, Recipe]:
    """The network, the card that its checkpoints will carry, and the recipe with nothing left to its start."""
    source = resolve(recipe.start, recipe.variant)
    recipe = _settled(recipe, source)
    torch.manual_seed(recipe.seed)
    network: Network
    if source.layout == "encoder":
        network = new_network(recipe.start, recipe.side_px, recipe.taps, recipe.head_width, recipe.adapter_blocks)
        licence: str | None = "Apache-2.0"
    else:
        network = load_network(source)
        licence = source.card.licence or published_licence(network.depth.config.to_dict())
    if isinstance(network, StagedNetwork):
        _fit_heads(network, recipe)
        if recipe.encoder_rate:
            network.spec = replace(network.spec, encoder=_open_encoder(network, source, recipe))
    steps = network.spec.preprocessing
    if recipe.side_px != min(steps.width, steps.height):
        network.spec = replace(network.spec, preprocessing=replace(steps, width=recipe.side_px, height=recipe.side_px))
    # Local paths say nothing to whoever gets the checkpoint.
    named = {"start": recipe.start, "teacher": recipe.teacher}
    bare = {key: Path(name).name for key, name in named.items() if name and Path(name).exists()}
    return network, Card(source.card.base, licence, recipe.model_dump(mode="json") | bare), recipe


def _tuned_in_encoder(network: Network, recipe: Recipe) -> set[torch.Tensor]:
    if not recipe.encoder_rate:
        return set()
    if recipe.lora_rank:
        return set(lora_weights(network.encoder).values())
    parts = last_blocks(network.encoder, recipe.tuned_blocks) if recipe.tuned_blocks else [network.encoder]
    return {weight for part in parts for weight in part.parameters()}


def make_optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    """It also freezes the weights that are not to learn."""
    encoder: list[torch.Tensor] = []
    head: list[torch.Tensor] = []
    in_encoder, tuned = set(network.encoder.parameters()), _tuned_in_encoder(network, recipe)
    for name, weight in network.named_parameters():
        # Distributed training would wait for the gradients of weights that are never used.
        is_used = not any(part in name for part in UNUSED_WEIGHTS)
        is_used &= not recipe.frozen_trunk or name.startswith(("reader.", *(f"heads.{head}." for head in SCENE_HEADS)))
        if weight.requires_grad_(is_used and (weight in tuned or weight not in in_encoder)).requires_grad:
            (encoder if weight in in_encoder else head).append(weight)
    return optimizer_of(head, encoder, recipe)
