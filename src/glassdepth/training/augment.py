"""From stored colour to what a camera would have saved, a batch at a time on the training device."""

import torch
from torch import Tensor
from torch.nn import functional

from glassdepth.method.tone_mapping import FIXED_PERCENTILE, GAMMA, brightness, random_percentile, tone_map
from glassdepth.training.examples import Batch


def photograph(batch: Batch, random_tone_mapping: bool) -> Tensor:
    """B×3×H×W in [0, 1]. Camera effects are applied if the batch carries noise for them."""
    colour, draws = batch["colour"], batch["draws"]
    # A photo is already exposed. Random tone mapping exposes it anew; otherwise it is left as it is.
    is_linear = batch["is_linear"][:, None, None, None]
    radiance = torch.where(is_linear, colour, colour.clamp(min=0) ** (1 / GAMMA))
    percentile = random_percentile(draws[:, 0]) if random_tone_mapping else FIXED_PERCENTILE
    pixels = torch.where(
        is_linear | random_tone_mapping, tone_map(radiance, percentile, batch["disparity"] > 0), colour
    )
    return camera_effects(pixels, draws[:, 1:], batch["noise"]) if "noise" in batch else pixels


def camera_effects(pixels: Tensor, draws: Tensor, noise: Tensor) -> Tensor:
    """White balance, a tone curve, vignetting, glare, blur or sharpening, noise and JPEG, set by uniform `draws`."""
    warmth, magenta, saturation, curve, gamma, vignette, glare, blur, grain, quality = draws.T[:10, :, None, None, None]
    warmth, magenta = 0.2 * (warmth - 0.5), 0.12 * (magenta - 0.4)
    pixels = (pixels * torch.cat([1 + warmth, 1 - magenta, 1 - warmth], 1)).clamp(0, 1)
    pixels = torch.lerp(brightness(pixels)[:, None], pixels, 0.6 + 0.6 * saturation).clamp(0, 1)
    pixels = torch.lerp(pixels, pixels.square() * (3 - 2 * pixels), 0.7 * curve) ** (0.85 + 0.5 * gamma.square())
    down, across = (torch.linspace(-1, 1, side, device=pixels.device).square() for side in pixels.shape[2:])
    pixels = pixels * (1 - 0.2 * vignette.square() * (down[:, None] + across))
    highlights = _blur(_blur(functional.avg_pool2d((pixels - 0.85).clamp(min=0), 7)))
    pixels = pixels + 1.5 * glare.square() * functional.interpolate(highlights, pixels.shape[2:], mode="bilinear")
    pixels = torch.lerp(pixels, _blur(pixels), 1.7 * blur - 1.0)
    pixels = pixels + 0.03 * grain**3 * (noise + noise[:, :1]) / 2
    return _quantise_blocks(pixels.clamp(0, 1), 0.03 * quality.square() + 1e-4).clamp(0, 1)


def _blur(pixels: Tensor) -> Tensor:
    return functional.avg_pool2d(pixels, 3, 1, 1, count_include_pad=False)


def _quantise_blocks(pixels: Tensor, step: Tensor) -> Tensor:
    """JPEG's loss, without leaving the device: round the cosine transform of 8×8 blocks, fine detail most."""
    height, width = pixels.shape[2:]
    padded = functional.pad(pixels, (0, -width % 8, 0, -height % 8), mode="replicate")
    order = torch.arange(8, device=pixels.device)
    basis = functional.normalize(torch.cos(torch.pi * order[:, None] * (order + 0.5) / 8), dim=1)
    blocks = basis @ padded.unfold(2, 8, 8).unfold(3, 8, 8) @ basis.T
    steps = step[..., None, None] * (1 + (order[:, None] + order) / 2)
    blocks = basis.T @ ((blocks / steps).round() * steps) @ basis
    return blocks.transpose(3, 4).reshape(padded.shape)[..., :height, :width]
