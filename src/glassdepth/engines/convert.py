"""Converts and compiles a model for OpenVINO. `openvino_engine` runs this as a program: MODEL FOLDER VARIANT INT8."""

import io
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers

from glassdepth.checkpoints.loading import load_for_engine
from glassdepth.checkpoints.source import resolve
from glassdepth.engines.int8 import quantise_encoder
from glassdepth.engines.openvino_files import HEAD, float_type, trunk_file
from glassdepth.engines.openvino_import import core, ov
from glassdepth.errors import GlassdepthError, describe
from glassdepth.files.atomic import atomic_path
from glassdepth.network.base import Positional
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.preprocessing import PATCH_PX
from glassdepth.network.spec import Inputs, Record, Spec


def usual_shapes(spec: Spec) -> set[tuple[int, int]]:
    """Heights and widths worth a model of their own. Each costs seconds of compiling, and 0.3 GB while it is loaded.

    Only at a fixed size does OpenVINO fuse the steps between int8 products. Float gains nothing from one.
    """
    return {spec.preprocessing.network_size(*sides)[::-1] for sides in ((4, 3), (3, 4))}


def tracing_inputs() -> Inputs[torch.Tensor]:
    return Inputs(torch.zeros(1, 3, 4 * PATCH_PX, 6 * PATCH_PX))


def traced(network: StagedNetwork, method: Any, example: Record[torch.Tensor]) -> ov.Model:
    stage, tensors = Positional(network, method, example), tuple(example.named().values())
    shapes = [[*tensor.shape[:2], *[-1] * (tensor.ndim - 2)] for tensor in tensors]
    model = ov.convert_model(stage, example_input=tensors, input=shapes)
    for port, name in zip(model.outputs, stage.names, strict=True):
        port.get_tensor().set_names({name})
    return model


def _compile(model: ov.Model, path: Path) -> None:
    compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": float_type(path.name)})
    compiled.export_model(blob := io.BytesIO())
    path.write_bytes(blob.getbuffer())


@torch.no_grad()
def convert(network: StagedNetwork, folder: Path, int8: bool) -> None:
    if int8:
        quantise_encoder(network)
    inputs = tracing_inputs()
    # The caller holds this folder's lock, so whatever is in its workshop was left by a conversion that was killed.
    workshop = folder.with_suffix(".workshop")
    shutil.rmtree(workshop, ignore_errors=True)
    with atomic_path(workshop / "model") as partial:
        partial.mkdir()
        _compile(traced(network, network.read_out, network.trunk(inputs)), partial / HEAD)
        _compile(trunk := traced(network, network.trunk, inputs), partial / trunk_file())
        for height, width in usual_shapes(network.spec) if int8 else ():
            trunk.reshape({0: [1, 3, height, width]})
            _compile(trunk, partial / trunk_file((height, width)))
    (workshop / "model").rename(folder)
    workshop.rmdir()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    try:
        loaded = load_for_engine(resolve(sys.argv[1], sys.argv[3] or None))  # type: ignore[arg-type]
        convert(loaded, Path(sys.argv[2]), int8=bool(sys.argv[4]))
    except (GlassdepthError, OSError, MemoryError) as fault:
        print(describe(fault))
        sys.exit(1)
