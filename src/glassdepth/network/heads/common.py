"""What heads take, and what most of them do."""

from collections.abc import Mapping
from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional

from glassdepth.network.reader import DETAIL_CHANNELS
from glassdepth.network.spec import Record

Maps = Mapping[str, Tensor]


@dataclass(frozen=True)
class Merged(Record[Tensor]):
    """What the trunk hands to the heads, each B×channels×h×w."""

    features: Tensor
    """From the neck. The rest are there if the network has a reader."""
    patches: Tensor | None = None
    detail: Tensor | None = None
    pixels: Tensor | None = None
    """The photo, at twice the outputs' size."""


@dataclass(frozen=True)
class Sizes:
    feature_channels: int
    patch_channels: int
    patch_px: int
    """The side of a patch in the outputs."""


def enlarged(maps: Tensor, earlier: Maps) -> Tensor:
    """B×channels×h×w at the size of the first output."""
    return functional.interpolate(maps, next(iter(earlier.values())).shape[1:], mode="bilinear")


class DetailHead(nn.Module):
    """One number a pixel, read straight from the reader's detail."""

    output: str

    def __init__(self, _sizes: Sizes) -> None:
        super().__init__()
        self.layer = nn.Conv2d(DETAIL_CHANNELS, 1, 1)

    def forward(self, merged: Merged, earlier: Maps) -> Maps:
        return {self.output: enlarged(self.layer(merged.named()["detail"].float()), earlier)[:, 0]}
