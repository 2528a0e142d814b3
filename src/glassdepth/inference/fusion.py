"""One photo from a bracket of exposures, through the Stable Diffusion VAE (§3.3)."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.extras import needs_extra
from glassdepth.files.photos import Photo, PhotoSource, read_photo
from glassdepth.geometry.camera import scaled_size
from glassdepth.model.engine import choose_device
from glassdepth.model.hub import fetch
from glassdepth.notices import announce

VAE = "stabilityai/sd-vae-ft-mse"
WORKING_PX = 1024
_LATENT_STRIDE = 8


@lru_cache(maxsize=1)
def _load_vae(repository: str, device: str) -> tuple[Any, Any]:
    import torch

    from glassdepth.model.hardware import has_native_bf16
    from glassdepth.model.winograd import use_winograd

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


def _shrunk_shots(shots: Sequence[PhotoSource], working_px: int) -> Iterator[Photo]:
    first = None
    for number, shot in enumerate(shots, 1):
        photo = read_photo(shot, working_px)
        first = first or photo.size
        if photo.size != first:
            name = shot if isinstance(shot, str | os.PathLike) else f"shot {number}"
            raise GlassdepthError(
                f"{name}: is {photo.size[0]}×{photo.size[1]}, the first shot {first[0]}×{first[1]}; sizes must match"
            )
        shrink = min(1, working_px / max(first))
        size = scaled_size(first, shrink)
        yield Photo(
            np.asarray(Image.fromarray(photo.pixels).resize(size, Image.Resampling.LANCZOS)), first, photo.focal_35mm
        )


def fuse(shots: Sequence[PhotoSource], device: str = "auto", working_px: int = WORKING_PX) -> Photo:
    """Fuse exposures of one view. `pixels` has the shots' size, shrunk to at most `working_px` a side."""
    if not shots:
        raise GlassdepthError("a bracket needs at least one shot")
    # Every shot is read once before the slow part starts, so that a bad one is refused quickly.
    for checked in _shrunk_shots(shots, working_px):
        height, width = checked.pixels.shape[:2]
    if (width, height) != checked.size:
        announce(f"Shrinking the shots from {checked.size[0]}×{checked.size[1]} to {width}×{height} for fusion")
    import torch

    from glassdepth.method.fusion import fuse_latents

    vae, autocast = _load_vae(os.environ.get("GLASSDEPTH_VAE", VAE), choose_device(device))
    # The VAE would silently floor other sizes.
    padding = ((0, -height % _LATENT_STRIDE), (0, -width % _LATENT_STRIDE), (0, 0))
    tensors = (
        torch.from_numpy(np.pad(photo.pixels, padding, "edge"))[None].permute(0, 3, 1, 2).to(vae.device) / 127.5 - 1
        for photo in _shrunk_shots(shots, working_px)
    )
    with torch.inference_mode(), autocast:
        fused = fuse_latents(
            tensors,
            lambda shot: vae.encode(shot).latent_dist.mode(),
            lambda mean: vae.decode(mean.to(vae.device)).sample,
        )
    if not fused.isfinite().all():
        raise GlassdepthError("fusion gave values that are not finite; the VAE's weights may be damaged")
    pixels = ((fused[0, :, :height, :width].float() + 1) * 127.5).round().clamp(0, 255).byte()
    return Photo(pixels.permute(1, 2, 0).contiguous().cpu().numpy(), checked.size, checked.focal_35mm)
