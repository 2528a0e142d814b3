"""Depth Anything's own `.pth` files, translated to transformers' layout."""

import pickle
import re
from pathlib import Path

import torch
from torch import Tensor
from transformers import DepthAnythingConfig, Dinov2Config

from glassdepth.choices import Variant
from glassdepth.errors import GlassdepthError

# By the encoder's width: its layers, the layers that V2 taps, the neck's widths and the fusion width.
_SIZES = {
    384: (12, [3, 6, 9, 12], [48, 96, 192, 384], 64),
    768: (12, [3, 6, 9, 12], [96, 192, 384, 768], 128),
    1024: (24, [5, 12, 18, 24], [256, 512, 1024, 1024], 256),
}
_MAX_DEPTH_M: dict[Variant | None, int] = {"v2-metric-indoor": 20, "v2-metric-outdoor": 80}
_RENAMES = [
    (r"^pretrained\.(cls|mask)_token", r"backbone.embeddings.\1_token"),
    (r"^pretrained\.pos_embed", "backbone.embeddings.position_embeddings"),
    (r"^pretrained\.patch_embed\.proj", "backbone.embeddings.patch_embeddings.projection"),
    (r"^pretrained\.norm", "backbone.layernorm"),
    (r"^pretrained\.blocks", "backbone.encoder.layer"),
    (r"\.ls(\d)\.gamma", r".layer_scale\1.lambda1"),
    (r"\.attn\.proj", ".attention.output.dense"),
    (r"^depth_head\.projects\.(\d)", r"neck.reassemble_stage.layers.\1.projection"),
    (r"^depth_head\.resize_layers\.(\d)", r"neck.reassemble_stage.layers.\1.resize"),
    *((rf"^depth_head\.scratch\.layer{n}_rn", f"neck.convs.{n - 1}") for n in range(1, 5)),
    *((rf"^depth_head\.scratch\.refinenet{n}", f"neck.fusion_stage.layers.{4 - n}") for n in range(1, 5)),
    (r"\.out_conv", ".projection"),
    (r"\.resConfUnit(\d)\.conv(\d)", r".residual_layer\1.convolution\2"),
    (r"^depth_head\.scratch\.output_conv1", "head.conv1"),
    (r"^depth_head\.scratch\.output_conv2\.0", "head.conv2"),
    (r"^depth_head\.scratch\.output_conv2\.2", "head.conv3"),
]


def published_config(width: int, variant: Variant | None) -> DepthAnythingConfig:
    """The layout of the Small, Base or Large release, by its encoder's width of 384, 768 or 1024."""
    layers, taps, neck, fusion = _SIZES[width]
    encoder = Dinov2Config(
        hidden_size=width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        image_size=518,
        out_indices=list(range(layers - 3, layers + 1)) if variant == "v1" else taps,
        reshape_hidden_states=False,
    )
    return DepthAnythingConfig(
        backbone_config=encoder,
        reassemble_hidden_size=width,
        neck_hidden_sizes=neck,
        fusion_hidden_size=fusion,
        depth_estimation_type="metric" if variant in _MAX_DEPTH_M else "relative",
        max_depth=_MAX_DEPTH_M.get(variant, 1),
    )


def read_original(path: Path, variant: Variant | None) -> tuple[DepthAnythingConfig, dict[str, Tensor]]:
    """The configuration, and the tensors under the names that transformers stores."""
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise GlassdepthError(
            "not a file of plain tensors; it is damaged or would run code, and was not loaded"
        ) from error
    stored = stored.get("model", stored.get("state_dict", stored))
    tensors = {}
    for name, tensor in stored.items():
        key = name.removeprefix("module.")
        for pattern, replacement in _RENAMES:
            key = re.sub(pattern, replacement, key)
        if ".attn.qkv" in key:
            for part, third in zip(("query", "key", "value"), tensor.chunk(3), strict=True):
                tensors[key.replace(".attn.qkv", f".attention.attention.{part}")] = third.clone()
        else:
            tensors[key] = tensor
    token = tensors.get("backbone.embeddings.cls_token")
    if token is None or token.shape[-1] not in _SIZES:
        raise GlassdepthError("not the weights of Depth Anything Small, Base or Large")
    return published_config(token.shape[-1], variant), tensors
