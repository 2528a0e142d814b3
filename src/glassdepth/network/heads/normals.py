"""Which way each surface faces. It follows the head for metres."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.network.heads.common import Maps, Merged, Sizes, enlarged
from glassdepth.network.reader import DETAIL_CHANNELS


def derived_normals(disparity: Tensor, focal: Tensor) -> Tensor:
    """B×3×h×w, from B×1×h×w inverse metres and B focal lengths in shorter sides."""
    padded, ones = functional.pad(disparity, (1, 1, 1, 1), mode="replicate"), torch.ones_like(disparity)
    across = (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) / 2
    down = (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) / 2
    # Sums of ones stay free in a traced graph, where `arange` and `min` would be fixed.
    width, height = ones.sum(3, keepdim=True), ones.sum(2, keepdim=True)
    x, y = ones.cumsum(3) - (width + 1) / 2, ones.cumsum(2) - (height + 1) / 2
    focal_px = focal[:, None, None, None] * torch.minimum(width, height)
    return -functional.normalize(torch.cat([focal_px * across, focal_px * down, disparity - x * across - y * down], 1))


class Head(nn.Module):
    """The depth's own normals bend with it and turn over at its edges, so the head learns how far to follow them."""

    def __init__(self, _sizes: Sizes) -> None:
        super().__init__()
        self.layer = nn.Conv2d(DETAIL_CHANNELS, 4, 1)

    def forward(self, merged: Merged, earlier: Maps) -> Maps:
        own, trust = self.layer(merged.named()["detail"].float()).split([3, 1], 1)
        disparity = functional.interpolate(1 / earlier["depth_m"][:, None], own.shape[2:], mode="bilinear")
        derived = derived_normals(disparity.detach(), earlier["focal"].detach())
        return {"normals": functional.normalize(enlarged(own + 2 * trust.sigmoid() * derived, earlier))}
