"""Exposure fusion in plain diffusers, in float32: OUT SHOT..."""

import sys

import numpy as np
import torch
from diffusers import AutoencoderKL
from PIL import Image

from glassdepth.checkpoints.hub import fetch

vae = AutoencoderKL.from_pretrained(fetch("stabilityai/sd-vae-ft-mse"))
shots = torch.from_numpy(np.stack([Image.open(path) for path in sys.argv[2:]])).permute(0, 3, 1, 2).contiguous()
with torch.inference_mode():
    fused = vae.decode(vae.encode(shots / 127.5 - 1).latent_dist.mode().mean(0, keepdim=True)).sample[0]
Image.fromarray(((fused + 1) * 127.5).round().clamp(0, 255).byte().permute(1, 2, 0).numpy()).save(sys.argv[1])
