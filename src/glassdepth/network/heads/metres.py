"""The focal length, and the scale and shift that turn disparity into metres. It follows the sky's head."""

import torch
from torch import Tensor, nn

from glassdepth.network.heads.common import Maps, Merged, Sizes

# Where an untrained head starts: an ordinary lens in a room.
_USUAL_FOCAL, _USUAL_DEPTH_M = 1.15, 2.5


def _weighted_fit(values: Tensor, target: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """B×1×1×1 scale and shift, from B×1×h×w maps. The scale stays positive, or near and far would change places."""

    def mean(maps: Tensor) -> Tensor:
        return (maps * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)

    level, target_level = mean(values), mean(target)
    scale = mean((values - level) * (target - target_level)) / (mean((values - level).square()) + 1e-5 * level.square())
    scale = torch.maximum(scale, 0.05 * target_level / level)
    return scale, target_level - scale * level


class Head(nn.Module):
    """Each patch votes for its own depth, and the sharper disparity is fitted to the votes.

    A photo shows how large things look, which fixes only depth over focal length. That is what the patches learn, so
    for a known camera the result need only be multiplied by its focal length over the estimated one.
    """

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.layer = nn.Conv2d(sizes.patch_channels, 3, 1)
        self.over_patches = nn.AvgPool2d(sizes.patch_px)
        for weights in self.layer.parameters():
            nn.init.zeros_(weights)

    def forward(self, merged: Merged, earlier: Maps) -> Maps:
        log_depth, trust, log_focal = self.layer(merged.named()["patches"].float()).clamp(-6, 6).split(1, 1)
        focal = _USUAL_FOCAL * log_focal.mean((2, 3), keepdim=True).exp()
        votes_m = _USUAL_DEPTH_M / _USUAL_FOCAL * focal * log_depth.exp()
        disparity = earlier["disparity"][:, None] + 1e-3
        coarse, sky = self.over_patches(disparity), self.over_patches(earlier["sky_logits"][:, None].detach().sigmoid())
        scale, shift = _weighted_fit(coarse, 1 / votes_m, trust.exp() * votes_m * (1.001 - sky))
        # Far away a small error in the shift would send depth to infinity.
        farthest_m = 2 * (votes_m * (1.001 - sky)).amax((2, 3), keepdim=True)
        depth_m = 1 / torch.maximum(scale * disparity + shift, 1 / farthest_m)
        votes = {"patch_depth_m": votes_m[:, 0]} if self.training else {}
        return {"depth_m": depth_m[:, 0], "focal": focal[:, 0, 0, 0], **votes}
