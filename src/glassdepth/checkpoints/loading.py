"""Building and loading networks. Loading is strict about every tensor that is used, and runs no pickled code."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Backbone, Dinov2Config

from glassdepth.checkpoints import storing
from glassdepth.checkpoints.card import head_file
from glassdepth.checkpoints.hub import encoder_folder, published_encoder
from glassdepth.checkpoints.original import read_original
from glassdepth.checkpoints.source import ModelSource
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.network.base import UNUSED_WEIGHTS, Network
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.lora import add_lora, lora_weights, merge_lora
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import AdapterSpec, EncoderSpec, Spec
from glassdepth.network.whole import WholeNetwork


@contextmanager
def quiet_transformers() -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)


def _load_strictly(kind: Any, folder: Path | None, ignore_unexpected: bool = False, **options: Any) -> Any:
    """`from_pretrained`, which by itself would fill missing weights with random ones."""
    with quiet_transformers():
        # Left to itself, transformers downloads native kernels from the hub and runs them.
        model, report = kind.from_pretrained(
            folder, output_loading_info=True, dtype=torch.float32, use_kernels=False, **options
        )
    for fault in ("missing", "mismatched", *(() if ignore_unexpected else ("unexpected",))):
        keys = map(str, report[f"{fault}_keys"])
        if used := sorted(key for key in keys if not any(part in key for part in UNUSED_WEIGHTS)):
            raise GlassdepthError(f"{len(used)} {fault} tensors, such as {used[0]}")
    return model


def new_network(
    encoder: str, size_px: int, taps: Sequence[int] | None, head_width: int, adapter_blocks: int
) -> StagedNetwork:
    """A DINOv2 encoder with a light, untrained head: half the published one's resolution at every stage."""
    origin = published_encoder(encoder)
    folder, adapter = encoder_folder(origin), AdapterSpec(adapter_blocks, 6 * head_width) if adapter_blocks else None
    backbone = Dinov2Config.from_pretrained(folder, reshape_hidden_states=False)
    layers = backbone.num_hidden_layers
    if taps and not 0 < taps[0] < taps[1] < taps[2] < taps[3] <= layers:
        raise GlassdepthError(f"taps must be four rising layers from 1 to {layers}")
    backbone.out_indices = list(taps or (round(layers * share) for share in (1 / 4, 1 / 2, 3 / 4, 1)))
    # What follows the last tap would be run for nothing.
    backbone.num_hidden_layers = last = backbone.out_indices[-1]
    backbone.stage_names = backbone.stage_names[: last + 1]
    config = DepthAnythingConfig(
        backbone_config=backbone,
        reassemble_hidden_size=adapter.width if adapter else backbone.hidden_size,
        reassemble_factors=[2, 1, 1, 0.5],
        # An adapter has done the coarse work, so the finest level gets the channels.
        neck_hidden_sizes=[share * head_width for share in ((3, 1, 1, 1) if adapter else (1, 2, 3, 3))],
        fusion_hidden_size=head_width,
        head_hidden_size=16,
    )
    with torch.device("meta"):
        depth = DepthAnythingForDepthEstimation(config)
    depth.backbone = _load_strictly(Dinov2Backbone, folder, ignore_unexpected=True, config=backbone)
    for part in (depth.neck, depth.head):
        for layer in part.to_empty(device="cpu").modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                layer.reset_parameters()
    # The head ends in a ReLU, and a pixel that starts below zero never gets a gradient.
    nn.init.constant_(depth.head.conv3.bias, 2.0)
    steps = Preprocessing(size_px, size_px)
    network = StagedNetwork(depth, Spec(config.to_diff_dict(), steps, "disparity", origin, adapter, output_stride=2))
    if network.adapter:
        with torch.no_grad():
            network.adapter.standardise_on(network.encode(network.example_inputs()))
    return network


def _read_folder(folder: Path) -> dict[str, Tensor]:
    return {key: value for path in sorted(folder.glob("model*.safetensors")) for key, value in load_file(path).items()}


def _origins_tensors(encoder: EncoderSpec, blocks: int) -> dict[str, Tensor]:
    """Up to so many blocks. The origin is an encoder by itself, or a Depth Anything model that holds one."""
    tensors = _read_folder(encoder_folder(encoder))
    inside = {key: value for key, value in tensors.items() if key.startswith("backbone.")}
    inside = inside or {f"backbone.{key}": value for key, value in tensors.items()}
    return {
        key: value
        for key, value in inside.items()
        if not key.startswith("backbone.encoder.layer.") or int(key.split(".")[3]) < blocks
    }


def _load_staged(source: ModelSource) -> StagedNetwork:
    spec, folder = source.spec, source.path
    if source.layout == "original":
        config, tensors = read_original(folder, source.variant)
    else:
        config = DepthAnythingConfig.from_dict(spec.config)
        blocks = config.backbone_config.num_hidden_layers
        tensors = _origins_tensors(spec.encoder, blocks) if spec.encoder.origin else _read_folder(folder)
        for file in storing.changed_files(spec.encoder):
            tensors |= load_file(folder / file)
    depth = _load_strictly(DepthAnythingForDepthEstimation, None, config=config, state_dict=tensors)
    network = StagedNetwork(depth, replace(spec, config=config.to_diff_dict()))
    if network.adapter:
        network.adapter.load_state_dict(load_file(folder / storing.ADAPTER_FILE))
    if network.reader:
        network.reader.load_state_dict(load_file(folder / storing.READER_FILE))
    for name, head in network.heads.items():
        head.load_state_dict(load_file(folder / head_file(name)))
    if spec.encoder.lora_rank:
        add_lora(network.encoder, spec.encoder.lora_rank, spec.encoder.lora_blocks)
        nn.ParameterDict(lora_weights(network.encoder)).load_state_dict(load_file(folder / storing.LORA_FILE))
    return network


def load_network(source: ModelSource) -> Network:
    """As it was saved, so that it can be trained further."""
    with naming_errors(source.name):
        if source.layout == "encoder":
            raise GlassdepthError("is an encoder with no depth head; train one on it first")
        if source.spec.is_staged:
            return _load_staged(source).eval()
        kind = transformers.AutoModelForDepthEstimation
        depth = _load_strictly(kind, source.path, ignore_unexpected=True, use_safetensors=True)
        return WholeNetwork(depth, source.spec).eval()


def load_for_engine(source: ModelSource) -> StagedNetwork:
    """Frozen, with any low-rank adapters folded in."""
    if not source.spec.is_staged:
        raise GlassdepthError(f"{source.name}: this needs a Depth Anything or glassdepth model")
    with naming_errors(source.name):
        network = _load_staged(source).eval().requires_grad_(False)
    merge_lora(network.encoder)
    return network
