"""ONNX export, checked against the network that it came from."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx  # noqa: F401 (torch would ask for it only after tracing)
import onnxruntime
import torch
from torch import Tensor

from glassdepth.checkpoints.loading import load_for_engine
from glassdepth.checkpoints.source import ModelSource
from glassdepth.errors import GlassdepthError
from glassdepth.files.record import own_file
from glassdepth.network.base import Network
from glassdepth.network.preprocessing import PATCH_PX
from glassdepth.network.spec import Inputs

_TOLERANCE = 1e-2


class _Exported(torch.nn.Module):
    """Maps at the input's size, and the mask as a probability."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def named(self, image: Tensor) -> dict[str, Tensor]:
        maps = {
            name: torch.nn.functional.interpolate(values[:, None], image.shape[2:], mode="bilinear")[:, 0]
            for name, values in self.network(Inputs(image)).named().items()
        }
        if "tom_logits" in maps:
            maps["tom_mask"] = maps.pop("tom_logits").sigmoid()
        return maps

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.named(image).values())


@torch.no_grad()
def export_onnx(source: ModelSource, path: Path, size: tuple[int, int] | None, overwrite: bool = False) -> float:
    """Write a model of a fixed (width, height), or of any if `size` is None.

    Returns the largest difference between ONNX Runtime and PyTorch, as a share of the output's range. A dynamic model
    is checked at a size that was not traced.
    """
    if size and any(side % PATCH_PX or side < 2 * PATCH_PX for side in size):
        raise GlassdepthError(f"both sides must be multiples of {PATCH_PX}, from {2 * PATCH_PX} up")
    result = own_file(path, overwrite)
    model = _Exported(load_for_engine(source)).eval()
    generator = torch.Generator().manual_seed(0)
    traced, checked = (
        torch.rand(1, 3, *(size or sides)[::-1], generator=generator) for sides in ((112, 84), (154, 196))
    )
    expected = {name: values.numpy() for name, values in model.named(checked).items()}
    names = list(expected)
    axes = None if size else {"image": {2: "height", 3: "width"}} | {name: {1: "height", 2: "width"} for name in names}
    with result.writing() as partial, warnings.catch_warnings(action="ignore"):
        logging.getLogger("transformers").setLevel(logging.ERROR)
        # transformers keeps its position embeddings dynamic under the TorchScript tracer.
        torch.onnx.export(
            model, (traced,), partial, input_names=["image"], output_names=names, dynamic_axes=axes, dynamo=False
        )
        onnxruntime.disable_telemetry_events()
        found = onnxruntime.InferenceSession(partial, providers=["CPUExecutionProvider"]).run(
            None, {"image": checked.numpy()}
        )
        difference = max(
            float(np.abs(values - expected[name]).max())
            / (1 if name == "tom_mask" else max(float(np.ptp(expected[name])), 1e-6))
            for name, values in zip(names, found, strict=True)
        )
        if not difference < _TOLERANCE:
            raise GlassdepthError(
                f"ONNX Runtime differs from PyTorch by {difference:.1%} of the range; nothing was written"
            )
    return difference
