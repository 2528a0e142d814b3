"""One photo from a bracket of exposures, through the Stable Diffusion VAE (§3.3)."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from glassdepth.checkpoints.hub import fetch
from glassdepth.engines.choice import choose_device
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.extras import needs_extra
from glassdepth.files.arrays import Source, is_path
from glassdepth.files.photos import Photo, read_photo
from glassdepth.geometry.camera import scaled_size
from glassdepth.notices import announce

VAE = "stabilityai/sd-vae-ft-mse"
WORKING_PX = 1024
_LATENT_STRIDE = 8

Report = Callable[[float], None]
"""Is told the share of the work that is done, and may raise to end it."""


@lru_cache(maxsize=1)
def _load_vae(repository: str, device: str) -> tuple[Any, Any]:
    import torch

    from glassdepth.engines.hardware import has_native_bf16
    from glassdepth.engines.winograd import use_winograd

    with needs_extra("fuse"):
        from diffusers import AutoencoderKL

    folder = fetch(repository, instead="download it another way and name its folder in GLASSDEPTH_VAE")
    with naming_errors(repository):
        vae = AutoencoderKL.from_pretrained(folder, use_safetensors=True)
    # fp16 may overflow on blown highlights.
    bf16 = has_native_bf16(device)
    if device == "cpu" and not bf16 and torch.backends.nnpack.is_available():
        use_winograd(vae)
    else:
        vae.to(device, memory_format=torch.channels_last)
    for layer in vae.modules():
        if isinstance(layer, torch.nn.SiLU):
            layer.inplace = True
    return vae, torch.autocast(vae.device.type, torch.bfloat16, enabled=bf16)


def _shrunk_shots(shots: Sequence[Source], working_px: int) -> Iterator[Photo]:
    first = None
    for number, shot in enumerate(shots, 1):
        photo = read_photo(shot, working_px)
        first = first or photo.size
        if photo.size != first:
            name = shot if is_path(shot) else f"shot {number}"
            raise GlassdepthError(
                f"{name}: is {photo.size[0]}×{photo.size[1]}, the first shot {first[0]}×{first[1]}; sizes must match"
            )
        shrink = min(1, working_px / max(first))
        size = scaled_size(first, shrink)
        yield _with_pixels(photo, np.asarray(Image.fromarray(photo.pixels).resize(size, Image.Resampling.LANCZOS)))


def _with_pixels(photo: Photo, pixels: np.ndarray) -> Photo:
    """The same view in other pixels."""
    size = pixels.shape[1], pixels.shape[0]
    return replace(photo, pixels=pixels, opaque=photo.scene(size), box=None)


def fuse(
    shots: Sequence[Source], device: str = "auto", working_px: int = WORKING_PX, report: Report | None = None
) -> Photo:
    """Fuse exposures of one view. `pixels` has the shots' size, shrunk to at most `working_px` a side."""
    if not (isinstance(shots, list | tuple) or getattr(shots, "ndim", 0) == 4) or not len(shots):
        raise GlassdepthError("a bracket is a list of at least one shot")
    # Every shot is read once before the slow part starts, so that a bad one is refused quickly.
    for checked in _shrunk_shots(shots, working_px):
        height, width = checked.pixels.shape[:2]
    if (width, height) != checked.size:
        announce(f"Shrinking the shots from {checked.size[0]}×{checked.size[1]} to {width}×{height} for fusion")
    import torch

    from glassdepth.engines.hardware import naming_out_of_memory
    from glassdepth.method.fusion import fuse_latents

    vae, autocast = _load_vae(os.environ.get("GLASSDEPTH_VAE", VAE), choose_device(device))
    # The VAE would silently floor other sizes.
    padding = ((0, -height % _LATENT_STRIDE), (0, -width % _LATENT_STRIDE), (0, 0))

    def tensors() -> Iterator[torch.Tensor]:
        for done, photo in enumerate(_shrunk_shots(shots, working_px), 1):
            padded = torch.from_numpy(np.pad(photo.pixels, padding, "edge"))
            yield padded[None].permute(0, 3, 1, 2).to(vae.device) / 127.5 - 1
            if report:
                # Decoding takes as long as encoding two shots.
                report(done / (len(shots) + 2))

    with torch.inference_mode(), autocast, naming_out_of_memory("lower --working-size"):
        fused = fuse_latents(
            tensors(),
            lambda shot: vae.encode(shot).latent_dist.mode(),
            lambda mean: vae.decode(mean.to(vae.device)).sample,
        )
    if not fused.isfinite().all():
        raise GlassdepthError("fusion gave values that are not finite; the VAE's weights may be damaged")
    pixels = ((fused[0, :, :height, :width].float() + 1) * 127.5).round().clamp(0, 255).byte()
    return _with_pixels(checked, pixels.permute(1, 2, 0).contiguous().cpu().numpy())
