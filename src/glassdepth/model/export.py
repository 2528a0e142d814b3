"""ONNX export, checked against the network that it came from."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from glassdepth.errors import GlassdepthError
from glassdepth.files.atomic import atomic_path
from glassdepth.model.checkpoint import load_network
from glassdepth.model.network import DepthNetwork
from glassdepth.model.preprocessing import PATCH_PX
from glassdepth.model.source import ModelSource

_TOLERANCE = 1e-2


class _Exported(torch.nn.Module):
    """Maps at the input's size, and the mask as a probability."""

    def __init__(self, network: DepthNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        values, *logits = (
            torch.nn.functional.interpolate(output[:, None], image.shape[2:], mode="bilinear")[:, 0]
            for output in self.network(image)
        )
        return values, *(output.sigmoid() for output in logits)


@torch.no_grad()
def export_onnx(source: ModelSource, path: Path, size: tuple[int, int] | None) -> float:
    """Write a model of a fixed (width, height), or of any if `size` is None.

    Returns the largest difference between ONNX Runtime and PyTorch, as a share of the output's range. A dynamic model
    is checked at a size that was not traced.
    """
    if size and any(side % PATCH_PX or side < 2 * PATCH_PX for side in size):
        raise GlassdepthError(f"both sides must be multiples of {PATCH_PX}, from {2 * PATCH_PX} up")
    model = _Exported(load_network(source)).eval()
    names = [
        "depth_m" if source.quantity == "depth" else "disparity",
        *(["tom_mask"] if model.network.mask_head else []),
    ]
    generator = torch.Generator().manual_seed(0)
    traced, checked = (
        torch.rand(1, 3, *(size or sides)[::-1], generator=generator) for sides in ((112, 84), (154, 196))
    )
    axes = None if size else {"image": {2: "height", 3: "width"}} | {name: {1: "height", 2: "width"} for name in names}
    with atomic_path(path) as partial, warnings.catch_warnings(action="ignore"):
        logging.getLogger("transformers").setLevel(logging.ERROR)
        # transformers keeps its position embeddings dynamic under the TorchScript tracer.
        torch.onnx.export(
            model, (traced,), partial, input_names=["image"], output_names=names, dynamic_axes=axes, dynamo=False
        )
        onnxruntime.disable_telemetry_events()
        found = onnxruntime.InferenceSession(partial, providers=["CPUExecutionProvider"]).run(
            None, {"image": checked.numpy()}
        )
        expected = [output.numpy() for output in model(checked)]
        ranges = [max(float(np.ptp(expected[0])), 1e-6), 1.0]
        difference = max(
            float(np.abs(one - other).max()) / span for one, other, span in zip(found, expected, ranges, strict=False)
        )
        if not difference < _TOLERANCE:
            raise GlassdepthError(
                f"ONNX Runtime differs from PyTorch by {difference:.1%} of the range; nothing was written"
            )
    return difference
