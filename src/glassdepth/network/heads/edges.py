"""Where exactly each depth edge lies, in a form that can be enlarged to any size. It follows the head for metres.

Interpolation smears a step. So each pixel gets the surfaces on both sides of the edge beside it, which are smooth and
interpolate well, and a rule that picks one of them by the photo's finer colours. Away from edges the two are one, so no
texture can show in depth. `geometry.sharpening` gives the layout, and applies it to a photo.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.geometry.sharpening import REACH_PX
from glassdepth.method.windows import greatest_nearby, mean_nearby, resized, span_nearby
from glassdepth.network.heads.common import Maps, Merged, Sizes
from glassdepth.network.reader import DETAIL_CHANNELS

_FINE, _COARSE = 16, 32


def sides(disparity: Tensor, edges: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The nearer and the farther disparity and the logit of the nearer, each B×H×W at the size of `pixels`."""
    coarse = disparity[:, None]
    extremes = torch.cat([greatest_nearby(coarse, REACH_PX), -greatest_nearby(-coarse, REACH_PX)], 1)
    near, far = resized((coarse + edges[:, :2] * (extremes - coarse)).contiguous(), pixels).unbind(1)
    rule = resized(edges[:, 2:].contiguous(), pixels)
    return near, far, (rule[:, :3] * pixels).sum(1) + rule[:, 3]


def _steps(depth_m: Tensor) -> Tensor:
    """Four maps of the local shape, alike at any scale. The second runs from −2 on a step's far side to 2."""
    level = -depth_m.log()[:, None]
    above, below = greatest_nearby(level, REACH_PX) - level, greatest_nearby(-level, REACH_PX) + level
    span = above + below + 0.03
    shares = torch.cat([2 * (below - above), 10 * (level - mean_nearby(level, 1)), 3 * span_nearby(level, 1)], 1)
    return torch.cat([(span / 0.1).log(), shares / span], 1)


def _contrast(pixels: Tensor, colour: Tensor) -> Tensor:
    """Alike in shade and in light."""
    around = functional.avg_pool2d((colour + 0.1).log(), 3, 2, 1, count_include_pad=False)
    return 2 * torch.tanh(3 * ((pixels + 0.1).log() - resized(around, pixels)))


class Head(nn.Module):
    def __init__(self, _sizes: Sizes) -> None:
        super().__init__()
        self.colour, self.shape = nn.Conv2d(3, _FINE, 4, 2, 1), nn.Conv2d(4, _FINE, 3, padding=1)
        self.meaning = nn.Conv2d(DETAIL_CHANNELS, _FINE, 1)
        self.context = nn.Sequential(
            nn.Conv2d(_FINE, _COARSE, 4, 2, 1),
            nn.ReLU(),
            nn.Conv2d(_COARSE, _COARSE, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(_COARSE, _FINE, 3, padding=1),
        )
        self.refine = nn.Sequential(
            nn.ReLU(), nn.Conv2d(_FINE, _FINE, 3, padding=1), nn.ReLU(), nn.Conv2d(_FINE, _FINE, 3, padding=1)
        )
        self.layer = nn.Conv2d(_FINE, 6, 1)
        nn.init.zeros_(self.meaning.weight)

    def forward(self, merged: Merged, earlier: Maps) -> Maps:
        pixels, steps = merged.named()["pixels"].float(), _steps(earlier["depth_m"].detach())
        colour, dtype = functional.avg_pool2d(pixels, 2), self.colour.weight.dtype
        fine = resized(self.meaning(merged.named()["detail"]), steps) + self.shape(steps.to(dtype))
        fine = (fine + self.colour(_contrast(pixels, colour).to(dtype))).relu()
        fine = fine + resized(self.context(fine), fine)
        reach, bias, tint = self.layer((fine + self.refine(fine)).float()).split([2, 1, 3], 1)
        tint = 5 * tint / (colour + 0.1)
        bias = bias + 1.5 * steps[:, 1:2] - (tint * colour).sum(1, keepdim=True)
        return {"edges": torch.cat([reach.sigmoid(), tint, bias], 1)}
