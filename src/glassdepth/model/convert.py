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
from glassdepth.model.openvino_engine import STAGES
from glassdepth.model.openvino_import import ov
from glassdepth.model.preprocessing import PATCH_PX
from glassdepth.model.source import resolve


class _Stage(torch.nn.Module):
    def __init__(self, network: DepthNetwork, method: str) -> None:
        super().__init__()
        self.network, self.method = network, method

    def forward(self, values: torch.Tensor) -> Any:
        return getattr(self.network, self.method)(values)


@torch.no_grad()
def convert(network: DepthNetwork, folder: Path) -> None:
    pixels = torch.zeros(1, 3, 4 * PATCH_PX, 6 * PATCH_PX)
    # The caller holds this folder's lock, so whatever is in its workshop was left by a conversion that was killed.
    workshop = folder.with_suffix(".workshop")
    shutil.rmtree(workshop, ignore_errors=True)
    with atomic_path(workshop / "model") as partial:
        partial.mkdir()
        calls = (("trunk", pixels), ("read_out", network.trunk(pixels)))
        for (name, settings), (method, example) in zip(STAGES.items(), calls, strict=True):
            model = ov.convert_model(
                _Stage(network, method), example_input=example, input=[1, example.shape[1], -1, -1]
            )
            ov.compile_model(model, "CPU", settings).export_model(blob := io.BytesIO())
            (partial / name).write_bytes(blob.getbuffer())
    (workshop / "model").rename(folder)
    workshop.rmdir()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    try:
        loaded = load_network(resolve(sys.argv[1], sys.argv[3] or None))  # type: ignore[arg-type]
        if sys.argv[4]:
            quantise_encoder(loaded)
        convert(loaded, Path(sys.argv[2]))
    except (GlassdepthError, OSError, MemoryError) as fault:
        print(describe(fault))
        sys.exit(1)
