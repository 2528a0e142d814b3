"""Compiles a depth model for OpenVINO. `openvino_engine` runs this as a program: FOLDER MODEL VARIANT INT8."""

import sys
from pathlib import Path

import torch

from glassdepth.checkpoints.loading import load_for_engine, quiet_transformers
from glassdepth.checkpoints.source import resolve
from glassdepth.engines.int8 import quantise_encoder
from glassdepth.engines.openvino_compiling import as_conversion_program, compile_to, traced
from glassdepth.engines.openvino_files import HEAD, TRUNK, stage_file
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.preprocessing import PATCH_PX, Preprocessing
from glassdepth.network.spec import Inputs


def usual_shapes(preprocessing: Preprocessing) -> set[tuple[int, int]]:
    """Heights and widths worth a model of their own. Each costs seconds of compiling, and 0.3 GB while it is loaded.

    Only at a fixed size does OpenVINO fuse the steps between int8 products, and those of the heads.
    """
    return {preprocessing.network_size(*sides)[::-1] for sides in ((4, 3), (3, 4))}


def tracing_inputs() -> Inputs[torch.Tensor]:
    return Inputs(torch.zeros(1, 3, 4 * PATCH_PX, 6 * PATCH_PX))


def convert(network: StagedNetwork, folder: Path, int8: bool) -> None:
    if int8:
        quantise_encoder(network)
    inputs = tracing_inputs()
    trunk, head = traced(network, network.trunk, inputs), traced(network, network.read_out, network.trunk(inputs))
    for shape in [(), *(usual_shapes(network.spec.preprocessing) if int8 else ())]:
        if shape:
            trunk.reshape({0: [1, 3, *shape]})
            head.reshape({index: port.partial_shape for index, port in enumerate(trunk.outputs)})
        compile_to(folder / stage_file(TRUNK, shape), trunk)
        compile_to(folder / stage_file(HEAD, shape), head)


if __name__ == "__main__":
    with as_conversion_program() as out, quiet_transformers():
        convert(load_for_engine(resolve(sys.argv[2], sys.argv[3] or None)), out, bool(sys.argv[4]))  # type: ignore[arg-type]
