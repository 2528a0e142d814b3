"""Writes a transformers folder with Depth Anything V2's layout and seeded weights, for timing and memory.

python benchmarks/seeded_model.py small|base|large FOLDER
"""

import sys
from pathlib import Path

import torch
from transformers import DepthAnythingForDepthEstimation

from glassdepth.checkpoints.original import published_config
from glassdepth.files.atomic import write_json
from glassdepth.network.preprocessing import Preprocessing


def write_seeded(size, folder):
    torch.manual_seed(0)
    model = DepthAnythingForDepthEstimation(published_config({"small": 384, "base": 768, "large": 1024}[size], "v2"))
    # Under transformers' own initialisation the output is all but constant, which would make agreement meaningless.
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d):
            layer.reset_parameters()
    torch.nn.init.constant_(model.head.conv3.bias, 0.5)
    model.save_pretrained(folder)
    write_json(folder / "preprocessor_config.json", Preprocessing().to_transformers())


if __name__ == "__main__":
    write_seeded(sys.argv[1], Path(sys.argv[2]))
