"""Finds the first surface at `REPAIR_SIZE`.

Convolutions are poor at carrying an exact value across a mirror, and good at telling which readings to go by. So one
U-Net weighs the readings, geometry spreads them in three ways, and a second U-Net mixes those and corrects them.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from glassdepth.method.windows import mean_nearby
from glassdepth.network.repair.spreading import robustly_fitted, spread, spread_planes, spread_within, weighted_mean
from glassdepth.network.repair.unet import UNet
from glassdepth.network.spec import Record

# Where the layers lie before they have learnt anything, in log disparity around the usual reading.
_LAYERS = (-0.45, -0.15, 0.15, 0.45)


@dataclass(frozen=True)
class Findings(Record[Tensor]):
    """Each B×1×h×w."""

    surface: Tensor
    """The first surface's disparity, in the readings' unit."""
    overrule_logits: Tensor
    """That a reading came from behind the first surface."""
    surface_logits: Tensor
    """That `surface` is within 5% of the truth."""
    reading_logits: Tensor
    """That the reading is."""
    trust_logits: Tensor
    """The first U-Net's guess that a reading is not to be overruled."""
    fitted: Tensor
    """The prediction in the readings' unit, by one scale and shift."""


def _at_two_scales(ratios: list[Tensor]) -> Tensor:
    """Log ratios matter from a percent to a factor of two."""
    logs = torch.cat(ratios, 1)
    return torch.cat([torch.tanh(20 * logs), 2 * torch.tanh(2 * logs)], 1)


class Core(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.judge, self.choose = UNet(18, 3 + len(_LAYERS)), UNet(18, 6)

    def forward(self, readings: Tensor, pixels: Tensor, predicted: Tensor, tom_mask: Tensor) -> Findings:
        """`readings` is disparity with 0 for none, and `predicted` is disparity up to any scale and shift."""
        known = (readings > 0).float()
        plain = known * (1.01 - tom_mask).pow(4)
        unit = weighted_mean((readings + 1 - known).log(), plain).exp()
        readings = readings / unit
        fitted = robustly_fitted(predicted, readings, plain)
        read, guess = (readings + 1 - known).log(), fitted.log()
        means, support = spread(torch.cat([read - guess, read], 1), plain)
        bent, backdrop = guess + means[:, :1], means[:, 1:]
        ratios = [known * (read - guess), known * (read - bent), known * (read - backdrop), bent - backdrop]
        doubt = ((tom_mask + 0.002) / (1.002 - tom_mask)).log() / 3
        shape = _at_two_scales([*ratios, 3 * (guess - mean_nearby(guess, 1))])
        first, features = self.judge(
            torch.cat([shape, known, 2 * tom_mask, doubt, guess, support / 3, 4 * pixels - 2], 1)
        )

        trust_logits, for_ratio, for_plane, layers = first.split([1, 1, 1, len(_LAYERS)], 1)
        layers = (layers - 10 * torch.cat([(guess - level).abs() for level in _LAYERS], 1)).softmax(1) + 0.003
        # Exactly zero for a doubted reading, or it would outweigh all the good ones farther off.
        trust = known * ((trust_logits.detach().sigmoid() - 0.4) / 0.6).clamp(min=0).square() + 1e-6 * plain
        means, support = spread_within(
            torch.cat([read - guess, read], 1), trust * (for_ratio + 1).sigmoid().square(), layers
        )
        ratio, level = means.split(1, 1)
        bent = guess + ratio
        flat = spread_planes(readings, trust * for_plane.sigmoid().pow(3)).clamp(0.03, 30).log()
        # A hole that begins where the farthest readings end is beyond the camera's range.
        farthest = -weighted_mean((-8 * read.clamp(-4, 4)).exp(), trust).log() / 8
        near = known * (read - bent), known * (read - flat)
        shape = _at_two_scales(
            [*near, bent - flat, bent - level, (bent - farthest) / 4, ratio, 3 * (bent - mean_nearby(bent, 1))]
        )
        second, _ = self.choose(torch.cat([shape, known, trust, 2 * tom_mask, support / 3 + 1], 1), features)

        choice, move, overrule_logits, surface_logits, reading_logits = second.split([2, 1, 1, 1, 1], 1)
        shares = torch.cat([torch.ones_like(move), choice], 1).softmax(1)
        surface = unit * ((shares * torch.cat([bent, flat, level], 1)).sum(1, keepdim=True) + 0.03 * move).exp()
        overrule_logits = overrule_logits - trust_logits.detach()
        return Findings(surface, overrule_logits, surface_logits, reading_logits, trust_logits, unit * fitted)
