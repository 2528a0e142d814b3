"""From PyTorch modules to the files of a `CompiledFolder`."""

import io
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.export import Dim

from glassdepth.engines.openvino_files import float_type
from glassdepth.engines.openvino_import import core, ov
from glassdepth.errors import GlassdepthError, describe
from glassdepth.files.atomic import atomic_path
from glassdepth.network.base import Positional
from glassdepth.network.spec import Record


def traced(network: torch.nn.Module, method: Callable[[Any], Any], example: Record[torch.Tensor]) -> ov.Model:
    """For any heights and widths. Outputs have the names of the fields that `method` gives."""
    stage, tensors = Positional(network, method, example), tuple(example.map(torch.Tensor.contiguous).named().values())
    free = tuple({tensor.ndim - 2: Dim.DYNAMIC, tensor.ndim - 1: Dim.DYNAMIC} for tensor in tensors)
    model = ov.convert_model(torch.export.export(stage, tensors, dynamic_shapes=(free,)))
    model.reshape({index: [*tensor.shape[:-2], -1, -1] for index, tensor in enumerate(tensors)})
    for port, name in zip(model.outputs, stage.names, strict=True):
        port.get_tensor().set_names({name})
    return model


def compile_to(path: Path, model: ov.Model) -> None:
    compiled = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": float_type(path.name)})
    compiled.export_model(blob := io.BytesIO())
    path.write_bytes(blob.getbuffer())


@contextmanager
def as_conversion_program() -> Iterator[Path]:
    """Gives a folder to fill, which then becomes the first argument's. A fault is printed for `converted` to raise."""
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    # The caller holds this folder's lock, so whatever is in its workshop was left by a conversion that was killed.
    workshop = folder.with_suffix(".workshop")
    shutil.rmtree(workshop, ignore_errors=True)
    try:
        with atomic_path(workshop / "model") as partial, torch.no_grad():
            partial.mkdir()
            yield partial
        (workshop / "model").rename(folder)
        workshop.rmdir()
    except (GlassdepthError, OSError, MemoryError) as fault:
        print(describe(fault))
        sys.exit(1)
