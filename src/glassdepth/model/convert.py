"""Converts and compiles a model for OpenVINO. `openvino_engine` runs this as a program: MODEL FOLDER VARIANT INT8."""

import io
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers

from glassdepth.errors import GlassdepthError, describe
from glassdepth.files.atomic import atomic_path
from glassdepth.model.checkpoint import load_network
from glassdepth.model.int8 import quantise_encoder
from glassdepth.model.network import DepthNetwork
from glassdepth.model.openvino_engine import HEAD, settings_of, trunk_file
from glassdepth.model.openvino_import import ov
from glassdepth.model.preprocessing import PATCH_PX
from glassdepth.model.source import resolve

# Each costs seconds of compiling, and 0.3 GB while it is loaded.
_USUAL_SHAPES = ((4, 3), (3, 4))


class _Stage(torch.nn.Module):
    def __init__(self, network: DepthNetwork, method: str) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, values: torch.Tensor) -> Any:
        return getattr(self.network, self.method)(values)


def _traced(network: DepthNetwork, method: str, example: torch.Tensor) -> ov.Model:
    return ov.convert_model(_Stage(network, method), example_input=example, input=[1, example.shape[1], -1, -1])


def _compile(model: ov.Model, path: Path) -> None:
    ov.compile_model(model, "CPU", settings_of(path.name)).export_model(blob := io.BytesIO())
    path.write_bytes(blob.getbuffer())


@torch.no_grad()
def convert(network: DepthNetwork, folder: Path, int8: bool) -> None:
    if int8:
        quantise_encoder(network)
    pixels = torch.zeros(1, 3, 4 * PATCH_PX, 6 * PATCH_PX)
    # The caller holds this folder's lock, so whatever is in its workshop was left by a conversion that was killed.
    workshop = folder.with_suffix(".workshop")
    shutil.rmtree(workshop, ignore_errors=True)
    with atomic_path(workshop / "model") as partial:
        partial.mkdir()
        _compile(_traced(network, "read_out", network.trunk(pixels)), partial / HEAD)
        _compile(trunk := _traced(network, "trunk", pixels), partial / trunk_file())
        # Only at a fixed size does OpenVINO fuse the steps between int8 products. Float gains nothing from one.
        for width, height in {network.card.preprocessing.network_size(*shape) for shape in _USUAL_SHAPES if int8}:
            trunk.reshape([1, 3, height, width])
            _compile(trunk, partial / trunk_file((height, width)))
    (workshop / "model").rename(folder)
    workshop.rmdir()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    try:
        loaded = load_network(resolve(sys.argv[1], sys.argv[3] or None))  # type: ignore[arg-type]
        convert(loaded, Path(sys.argv[2]), int8=bool(sys.argv[4]))
    except (GlassdepthError, OSError, MemoryError) as fault:
        print(describe(fault))
        sys.exit(1)
