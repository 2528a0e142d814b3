"""The one network: transformers' Depth Anything, with an optional mask head on its neck."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import DepthAnythingForDepthEstimation

from glassdepth.model.preprocessing import PATCH_PX
from glassdepth.model.source import Card


class DepthNetwork(nn.Module):
    """Takes B×3×H×W RGB in [0, 1]. Its three stages can run apart: at other precisions, or from cached features."""

    mean: Tensor
    std: Tensor

    def __init__(self, depth: DepthAnythingForDepthEstimation, card: Card) -> None:
        super().__init__()
        self.depth, self.card = depth, card
        self.mask_head: nn.Module | None = None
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

    def encode(self, pixels: Tensor) -> Sequence[Tensor]:
        """Four B×tokens×channels feature maps."""
        return self.depth.backbone((pixels - self.mean) / self.std).feature_maps

    def merge(self, features: Sequence[Tensor], height: int, width: int) -> Tensor:
        """One B×channels×h×w map, from the features of an input of the given size."""
        return self.depth.neck(list(features), height // PATCH_PX, width // PATCH_PX)[-1]

    def read_out(self, merged: Tensor) -> tuple[Tensor, ...]:
        """Disparity, or metres for a metric model, then ToM logits if there is a mask head. Each is B×h×w.

        The head's own forward would fix its output size when traced, so its layers are called here.
        """
        head, cells = self.depth.head, int(2 * self.depth.config.reassemble_factors[0])
        size = [side // cells * head.patch_size for side in merged.shape[2:]]
        hidden = nn.functional.interpolate(head.conv1(merged), size, mode="bilinear", align_corners=True)
        values = head.activation2(head.conv3(head.activation1(head.conv2(hidden))))[:, 0] * head.max_depth
        if self.mask_head is None:
            return (values,)
        logits = self.mask_head(merged) + self.card.mask_offset
        return values, nn.functional.interpolate(logits, size, mode="bilinear", align_corners=True)[:, 0]

    def trunk(self, pixels: Tensor) -> Tensor:
        return self.merge(self.encode(pixels), pixels.shape[2], pixels.shape[3])

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return self.read_out(self.trunk(pixels))
