"""The one network: transformers' Depth Anything, with an optional adapter around its neck and mask head on it."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import DepthAnythingForDepthEstimation

from glassdepth.files.photos import read_photo
from glassdepth.model.adapter import Adapter
from glassdepth.model.preprocessing import PATCH_PX
from glassdepth.model.source import Card


class DepthNetwork(nn.Module):
    """Takes B×3×H×W RGB in [0, 1]. Its three stages can run apart: at other precisions, or from cached features."""

    mean: Tensor
    std: Tensor

    def __init__(self, depth: DepthAnythingForDepthEstimation, card: Card) -> None:
        super().__init__()
        self.depth, self.card = depth, card
        self.mask_head: nn.Sequential | None = None
        config = depth.config
        widths = config.backbone_config.hidden_size, config.reassemble_hidden_size
        self.adapter = Adapter(*widths, card.adapter_blocks, config.fusion_hidden_size) if card.adapter_blocks else None
        # The head enlarges its features to this many pixels a patch before its costliest convolution.
        depth.head.patch_size = PATCH_PX // card.output_stride
        for name, values in (("mean", card.preprocessing.mean), ("std", card.preprocessing.std)):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)

    def add_mask_head(self) -> None:
        last = nn.Conv2d(32, 1, 1)
        # Most pixels are not ToM; starting there spares the shared neck a large first gradient.
        nn.init.constant_(last.bias, -2.5)  # type: ignore[arg-type]
        self.mask_head = nn.Sequential(
            nn.Conv2d(self.depth.config.fusion_hidden_size, 32, 3, padding=1), nn.ReLU(), last
        )

    def halve(self) -> None:
        """Run in float16, but for the last layer of each head: its 11 bits would band the map."""
        head = self.depth.head
        early = [self.depth.backbone, self.depth.neck, head.conv1, head.conv2]
        for part in filter(None, [*early, self.adapter, self.mask_head and self.mask_head[0]]):
            part.half()

    def example_input(self) -> Tensor:
        """One of our renders, to measure the ranges of features on."""
        photo = read_photo(Path(__file__).parents[1] / "examples" / "bathroom.jpg")
        return torch.from_numpy(self.card.preprocessing.prepare(photo.pixels, photo.size))[None]

    def _normalised(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std

    def encode(self, pixels: Tensor) -> Sequence[Tensor]:
        """Four B×tokens×channels feature maps."""
        return self.depth.backbone(self._normalised(pixels)).feature_maps

    def merge(self, features: Sequence[Tensor], pixels: Tensor) -> Tensor:
        """One B×channels×h×w map, from an input and its features."""
        grid = pixels.shape[2] // PATCH_PX, pixels.shape[3] // PATCH_PX
        if self.adapter is None:
            return self.depth.neck(list(features), *grid)[-1]
        merged = self.depth.neck([self.adapter.mix(features, *grid)] * len(features), *grid)[-1]
        return self.adapter.sharpen(merged, self._normalised(pixels))

    def read_out(self, merged: Tensor) -> tuple[Tensor, ...]:
        """Disparity, or metres for a metric model, then ToM logits if there is a mask head. Each is B×h×w.

        The head's own forward would fix its output size when traced, so its layers are called here.
        """
        head, cells = self.depth.head, int(2 * self.depth.config.reassemble_factors[0])
        size = [side // cells * head.patch_size for side in merged.shape[2:]]
        hidden = nn.functional.interpolate(head.conv1(merged), size, mode="bilinear", align_corners=True)
        values = head.activation2(head.conv3(head.activation1(head.conv2(hidden)).float()))[:, 0] * head.max_depth
        if self.mask_head is None:
            return (values,)
        first, activation, last = self.mask_head
        logits = last(activation(first(merged)).float()) + self.card.mask_offset
        return values, nn.functional.interpolate(logits, size, mode="bilinear", align_corners=True)[:, 0]

    def trunk(self, pixels: Tensor) -> Tensor:
        return self.merge(self.encode(pixels), pixels)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return self.read_out(self.trunk(pixels))
