"""A small U-Net whose work is nearly all done at half its input's size or less."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from glassdepth.method.windows import resized

_WIDTHS = (32, 48, 64, 96)
FEATURES = 16


class _Residual(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(nn.ReLU(), nn.Conv2d(width, width, 3, padding=1))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)  # type: ignore[no-any-return]


class UNet(nn.Module):
    """Sides must be multiples of 16."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = nn.Conv2d(inputs, FEATURES, 1)
        self.down = nn.ModuleList(
            nn.Sequential(nn.ReLU(), nn.Conv2d(before, width, 3, 2, 1), _Residual(width))
            for before, width in pairwise((FEATURES, *_WIDTHS))
        )
        self.middle = nn.Sequential(_Residual(_WIDTHS[-1]), _Residual(_WIDTHS[-1]))
        self.whole = nn.Conv2d(_WIDTHS[-1], _WIDTHS[-1], 1)
        self.narrow = nn.ModuleList(nn.Conv2d(wide, width, 1) for wide, width in pairwise(_WIDTHS[::-1]))
        self.up = nn.ModuleList(_Residual(width) for width in _WIDTHS[-2::-1])
        self.to_pixels = nn.Sequential(nn.ReLU(), nn.Conv2d(_WIDTHS[0], 4 * FEATURES, 1), nn.PixelShuffle(2))
        self.mix = nn.Sequential(nn.ReLU(), nn.Conv2d(FEATURES, FEATURES, 1), nn.ReLU())
        self.layer = nn.Conv2d(FEATURES, outputs, 1)

    def forward(self, maps: Tensor, earlier: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        """The outputs in float32, and features that another U-Net can take as `earlier`."""
        skips = [self.own(maps.contiguous(memory_format=torch.channels_last)) + earlier]
        for level in self.down:
            skips.append(level(skips[-1]))
        hidden = skips.pop()
        hidden = self.middle(hidden + self.whole(hidden.mean((2, 3), keepdim=True)))
        for narrow, level in zip(self.narrow, self.up, strict=True):
            skip = skips.pop()
            hidden = level(skip + resized(narrow(hidden), skip))
        features = self.mix(skips.pop() + self.to_pixels(hidden))
        return self.layer(features).float().contiguous(), features
