"""Building, loading and saving the network. Loading is strict and runs no pickled code."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Backbone, Dinov2Config

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.atomic import write_json
from glassdepth.model.hub import PINNED_REVISIONS, fetch
from glassdepth.model.network import DepthNetwork
from glassdepth.model.original import read_original
from glassdepth.model.preprocessing import Preprocessing
from glassdepth.model.source import Card, ModelSource

HEAD_FILE = "head.safetensors"
ADAPTER_FILE = "adapter.safetensors"
MASK_HEAD_FILE = "mask_head.safetensors"


def load_strictly(kind: Any, folder: Path | None, ignore_unexpected: bool = False, **options: Any) -> Any:
    """`from_pretrained`, which by itself would fill missing weights with random ones."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        # Left to itself, transformers downloads native kernels from the hub and runs them.
        model, report = kind.from_pretrained(
            folder, output_loading_info=True, dtype=torch.float32, use_kernels=False, **options
        )
    finally:
        transformers.logging.set_verbosity(verbosity)
    for fault in ("missing", "mismatched", *(() if ignore_unexpected else ("unexpected",))):
        if keys := sorted(map(str, report[f"{fault}_keys"])):
            raise GlassdepthError(f"{len(keys)} {fault} tensors, such as {keys[0]}")
    return model


def _encoder_folder(card: Card) -> Path:
    instead = "download it another way and name its folder in GLASSDEPTH_ENCODER"
    return fetch(os.environ.get("GLASSDEPTH_ENCODER") or str(card.encoder), card.encoder_revision, instead)


def _on_encoder(config: DepthAnythingConfig, card: Card) -> DepthNetwork:
    """The published encoder under a freshly initialised neck and head."""
    with torch.device("meta"):
        depth = DepthAnythingForDepthEstimation(config)
    depth.backbone = load_strictly(Dinov2Backbone, _encoder_folder(card), config=config.backbone_config)
    for part in (depth.neck, depth.head):
        for layer in part.to_empty(device="cpu").modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                layer.reset_parameters()
    # The head ends in a ReLU, and a pixel that starts below zero never gets a gradient.
    nn.init.constant_(depth.head.conv3.bias, 2.0)
    return DepthNetwork(depth, card)


def new_network(
    encoder: str, size_px: int, taps: Sequence[int] | None, head_width: int, adapter_blocks: int
) -> DepthNetwork:
    """A DINOv2 encoder with a light, untrained head: half the published one's resolution at every stage."""
    repository = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
    card = Card(encoder, Preprocessing(size_px, size_px), "Apache-2.0", repository, PINNED_REVISIONS.get(encoder), 2)
    card = replace(card, adapter_blocks=adapter_blocks)
    backbone = Dinov2Config.from_pretrained(_encoder_folder(card), reshape_hidden_states=False)
    backbone.out_indices = list(
        taps or (round(backbone.num_hidden_layers * share) for share in (1 / 4, 1 / 2, 3 / 4, 1))
    )
    config = DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=6 * head_width if adapter_blocks else backbone.hidden_size,
        reassemble_factors=[2, 1, 1, 0.5],
        # An adapter has done the coarse work, so the finest level gets the channels.
        neck_hidden_sizes=[share * head_width for share in ((3, 1, 1, 1) if adapter_blocks else (1, 2, 3, 3))],
        fusion_hidden_size=head_width,
        head_hidden_size=16,
    )
    network = _on_encoder(config, card)
    if network.adapter:
        with torch.no_grad():
            network.adapter.standardise_on(network.encode(network.example_input()))
    return network


def _head_state(network: DepthNetwork) -> dict[str, Tensor]:
    return {key: value for key, value in network.depth.state_dict().items() if not key.startswith("backbone.")}


def _published_licence(config: DepthAnythingConfig) -> str:
    """V2 Base and Large are non-commercial; V2 Small and all of V1, which taps four layers in a row, are not."""
    taps = config.backbone_config.out_indices  # type: ignore[union-attr]
    return "CC-BY-NC-4.0" if config.reassemble_hidden_size > 384 and taps[-1] - taps[0] > 3 else "Apache-2.0"


def load_network(source: ModelSource) -> DepthNetwork:
    if source.layout in {"encoder", "foreign"}:
        raise GlassdepthError(f"{source.name}: this needs a Depth Anything or glassdepth model")
    with naming_errors(source.name):
        if source.layout == "head":
            network = _on_encoder(DepthAnythingConfig.from_pretrained(source.path), source.card)
            stored = load_file(source.path / HEAD_FILE)
            if strays := stored.keys() ^ _head_state(network).keys():
                raise GlassdepthError(f"{HEAD_FILE} does not match config.json at {min(strays)}")
            network.depth.load_state_dict(stored, strict=False)
        else:
            if source.variant:
                config, tensors = read_original(source.path, source.variant)
                depth = load_strictly(DepthAnythingForDepthEstimation, None, config=config, state_dict=tensors)
            else:
                depth = load_strictly(DepthAnythingForDepthEstimation, source.path, use_safetensors=True)
            network = DepthNetwork(
                depth, replace(source.card, licence=source.card.licence or _published_licence(depth.config))
            )
        if network.adapter:
            network.adapter.load_state_dict(load_file(source.path / ADAPTER_FILE))
        if (source.path / MASK_HEAD_FILE).exists():
            network.add_mask_head()
            network.get_submodule("mask_head").load_state_dict(load_file(source.path / MASK_HEAD_FILE))
    return network.eval()


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    with naming_errors(path):
        save_file({key: value.detach().cpu().contiguous() for key, value in tensors.items()}, path)


def save_network(network: DepthNetwork, folder: Path) -> None:
    """A head on a published encoder is saved alone; anything else as a transformers folder."""
    network.card.write(folder)
    if network.card.encoder:
        network.depth.config.save_pretrained(folder)
        save_tensors(_head_state(network), folder / HEAD_FILE)
    else:
        tensors = {key: value.contiguous() for key, value in network.depth.state_dict().items()}
        with naming_errors(folder):
            network.depth.save_pretrained(folder, state_dict=tensors)
        write_json(folder / "preprocessor_config.json", network.card.preprocessing.to_transformers())
    if network.adapter:
        save_tensors(network.adapter.state_dict(), folder / ADAPTER_FILE)
    if network.mask_head is not None:
        save_tensors(network.mask_head.state_dict(), folder / MASK_HEAD_FILE)
