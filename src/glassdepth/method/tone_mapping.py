"""Random tone mapping: §3.1, eq. 1."""

import torch
from torch import Tensor

from glassdepth.method.masked import masked_quantile

GAMMA = 1 / 2.2
TARGET = 0.8
FIXED_PERCENTILE = 90.0
PERCENTILE_RANGE = (70.0, 99.0)
_DARKEST = 1e-4


def random_percentile(uniform: Tensor) -> Tensor:
    """The percentile of each sample, from numbers drawn uniformly in [0, 1)."""
    low, high = PERCENTILE_RANGE
    return low + (high - low) * uniform


def brightness(colour: Tensor) -> Tensor:
    """Hypersim's weighting of B×3×H×W colour, as B×H×W."""
    red, green, blue = colour.unbind(1)
    return 0.3 * red + 0.59 * green + 0.11 * blue


def tone_map(radiance: Tensor, percentile: Tensor | float = FIXED_PERCENTILE, valid: Tensor | None = None) -> Tensor:
    """Eq. 1: α·I^γ clipped to [0, 1], where α takes the given percentile of brightness to 0.8.

    `radiance` is linear B×3×H×W. As in Hypersim's own tone mapper, the percentile is taken before the power and over
    `valid` pixels only, a frame with none is left unscaled, and one darker than 1e-4 comes out black.
    """
    finite = radiance.isfinite().all(1)
    counted = finite if valid is None else finite & valid
    radiance = radiance.float().nan_to_num(nan=0.0, posinf=1e30, neginf=0.0)
    reference = masked_quantile(brightness(radiance), counted, percentile / 100)
    gain = torch.where(reference < _DARKEST, 0, TARGET ** (1 / GAMMA) / reference.clamp(min=_DARKEST))
    gain = torch.where(counted.any((1, 2)), gain, 1)
    exposed = (gain[:, None, None, None] * radiance).clamp(max=1)
    # The power's slope is infinite at 0.
    return torch.where(exposed > 0, exposed.clamp(min=1e-20) ** GAMMA, 0)
