"""Trainable layers around the neck that make up for a frozen encoder. They are ours, not Depth Anything's."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.network.precision import without_autocast

_HEAD_CHANNELS = 32


class _Block(nn.Module):
    """Attention over the whole view, which ties a mirror to its wall, and then a local step. It takes B×h×w×C."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm, self.local_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query, self.key, self.value, self.answer = (nn.Linear(width, width) for _ in range(4))
        self.neighbours = nn.Conv2d(width, width, 5, padding=2, groups=width)
        self.mlp = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.heads = math.gcd(width, max(1, width // _HEAD_CHANNELS))

    def _split(self, grid: Tensor) -> Tensor:
        return grid.reshape(grid.shape[0], -1, self.heads, self.query.in_features // self.heads).transpose(1, 2)

    def _attend(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        # With so few keys, a CPU's fused attention takes twice as long to differentiate.
        if self.training:
            return (query @ (key.mT / math.sqrt(key.shape[3]))).softmax(3) @ value
        return functional.scaled_dot_product_attention(query, key, value)

    def forward(self, grid: Tensor) -> Tensor:
        normed = self.attention_norm(grid)
        coarse = functional.avg_pool2d(normed.permute(0, 3, 1, 2), 3, 2, 1).permute(0, 2, 3, 1)
        found = self._attend(*map(self._split, (self.query(normed), self.key(coarse), self.value(coarse))))
        grid = grid + self.answer(found.transpose(1, 2).reshape(grid.shape))
        # In bf16 a CPU takes four times as long over this filter.
        with without_autocast("cpu"):
            local = self.neighbours(grid.permute(0, 3, 1, 2).to(self.neighbours.weight.dtype)).permute(0, 2, 3, 1)
        return grid + self.mlp(self.local_norm(grid + local))


class Mixer(nn.Module):
    """Makes one grid of the encoder's four tapped layers."""

    centre: Tensor
    gain: Tensor

    def __init__(self, encoder_width: int, width: int, blocks: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(4 * encoder_width))
        self.register_buffer("gain", torch.ones(4 * encoder_width))
        self.project = nn.Linear(4 * encoder_width, width)
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(blocks)), nn.LayerNorm(width))

    @staticmethod
    def _patches(features: Sequence[Tensor], centre: Tensor | float = 0.0) -> Tensor:
        patches = torch.cat([level[:, 1:] for level in features], 2)
        # Much of what tells a render from a photo is the same all over the picture.
        return patches.sub_(patches.mean(1, keepdim=True) / 2 + centre)

    def standardise_on(self, features: Sequence[Tensor]) -> None:
        """A few of the encoder's channels are far larger than the rest, and would rule the first steps."""
        spread, self.centre = torch.std_mean(self._patches(features), (0, 1))
        self.gain = 1 / spread.clamp(min=1e-3)

    def standardised(self, features: Sequence[Tensor]) -> Tensor:
        return self._patches(features, self.centre) * self.gain

    def projected(self, features: Sequence[Tensor]) -> Tensor:
        """B×patches×width. The weights are smaller than a batch of features, so they take the gain."""
        return functional.linear(
            self._patches(features, self.centre), self.project.weight * self.gain, self.project.bias
        )


class Adapter(Mixer):
    """`mix` stands between the encoder and the neck, and `sharpen` between the neck and the heads."""

    def __init__(self, encoder_width: int, width: int, blocks: int, neck_width: int) -> None:
        super().__init__(encoder_width, width, blocks)
        self.edges = nn.Sequential(nn.Conv2d(3, neck_width, 4, 2, 1), nn.ReLU(), nn.Conv2d(neck_width, neck_width, 1))
        self.refine = nn.Sequential(
            nn.Conv2d(neck_width, neck_width, 3, padding=1), nn.ReLU(), nn.Conv2d(neck_width, neck_width, 3, padding=1)
        )

    def mix(self, features: Sequence[Tensor], rows: int, columns: int) -> Tensor:
        """Four B×tokens×channels maps as one, with a blank class token as the neck expects."""
        tokens = self.projected(features)
        mixed = self.blocks(tokens.reshape(tokens.shape[0], rows, columns, -1))
        return functional.pad(mixed.reshape(tokens.shape), (0, 0, 1, 0))

    def sharpen(self, merged: Tensor, pixels: Tensor) -> Tensor:
        """Tokens say only roughly where in a patch an edge lies; the normalised `pixels` say exactly."""
        size = [2 * side for side in merged.shape[2:]]
        guide = functional.interpolate(pixels, size, mode="bilinear").to(merged.dtype)
        return merged + self.refine(merged + self.edges(guide))
