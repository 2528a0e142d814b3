"""ONNX export, checked against the network that it came from."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx  # noqa: F401 (torch would ask for it only after tracing)
import onnxruntime
import torch
from torch import Tensor
from torch.nn import functional

from glassdepth.checkpoints.loading import load_for_engine, quiet_transformers
from glassdepth.checkpoints.repair_weights import load_repair_core
from glassdepth.checkpoints.source import ModelSource
from glassdepth.errors import GlassdepthError
from glassdepth.files.record import Results, own_file
from glassdepth.network.base import Network
from glassdepth.network.heads.edges import sides
from glassdepth.network.preprocessing import PATCH_PX
from glassdepth.network.repair.mender import Mender, example_inputs
from glassdepth.network.repair.records import Sensed
from glassdepth.network.spec import Inputs

_TOLERANCE = 1e-2
_PROBABILITIES = {
    "tom_logits": "tom_mask",
    "sky_logits": "sky_mask",
    "mirror_logits": "mirror_mask",
    "confidence_logits": "confidence",
}


class _Exported(torch.nn.Module):
    """Maps at the input's size, with probabilities for logits and metres for ratios."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def named(self, image: Tensor) -> dict[str, Tensor]:
        def enlarged(values: Tensor) -> Tensor:
            if values.ndim == 3:
                return enlarged(values[:, None])[:, 0]
            return functional.interpolate(values, image.shape[2:], mode="bilinear") if values.ndim == 4 else values

        outputs = self.network(Inputs(image))
        maps = replace(outputs, edges=None).map(enlarged).named()
        if outputs.edges is not None:
            near, far, logits = sides(1 / outputs.named()["depth_m"], outputs.edges, image)
            maps["depth_m"] = 1 / torch.where(logits > 0, near, far)
            near, far, _ = sides(-outputs.named()["sky_logits"], outputs.edges, image)
            maps["sky_logits"] = -torch.where(logits > 0, near, far)
        for name, shown in _PROBABILITIES.items():
            if name in maps:
                maps[shown] = maps.pop(name).sigmoid()
        if "focal" in maps:
            tom_mask, ratio = maps.get("tom_mask", torch.ones(())), maps.pop("behind_log_ratio").relu().exp()
            maps["depth_m"] = maps["depth_m"] * (maps["sky_mask"] <= 0.5)
            maps["mirror_mask"] = maps["mirror_mask"] * tom_mask
            maps["behind_m"] = maps["depth_m"] * torch.where(tom_mask > 0.5, ratio, 1)
            maps["normals"] = functional.normalize(maps["normals"])
        first = [name for name in ("disparity" if "disparity" in maps else "depth_m", "tom_mask") if name in maps]
        return {name: maps[name] for name in (*first, *maps)}

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.named(image).values())


class _ExportedRepair(torch.nn.Module):
    def __init__(self, mender: Mender) -> None:
        super().__init__()
        self.mender = mender

    def named(self, *inputs: Tensor) -> dict[str, Tensor]:
        mended = self.mender(Sensed(*inputs))
        return {"depth_m": mended.depth_m, "confidence": mended.confidence}

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.named(*inputs).values())


def _difference(name: str, found: np.ndarray, expected: np.ndarray) -> float:
    """A pixel on the threshold of a mask may fall on either side, so the very worst few do not count."""
    span = 1 if name in _PROBABILITIES.values() else float(np.ptp(expected)) or float(np.abs(expected).max())
    return float(np.percentile(np.abs(found - expected), 99.9)) / max(span, 1e-6)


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
        {"image": torch.rand(1, 3, *(size or usual)[::-1], generator=generator)} for usual in ((112, 84), (154, 196))
    )
    return _write(result, model, traced, checked, None if size else lambda _: "")


@torch.no_grad()
def export_repair_onnx(weights: Path, path: Path, overwrite: bool = False) -> float:
    """As `export_onnx`, for the repair network. Each of its inputs may have any size."""
    result, model = own_file(path, overwrite), _ExportedRepair(Mender(load_repair_core(weights))).eval()
    traced, checked = example_inputs().named(), example_inputs(240, 424).named()
    return _write(result, model, traced, checked, lambda name: f"{name}_" if name in list(traced)[1:] else "")


def _write(
    result: Results,
    model: _Exported | _ExportedRepair,
    traced: dict[str, Tensor],
    checked: dict[str, Tensor],
    size_name: Callable[[str], str] | None,
) -> float:
    """`size_name` gives the prefix of a tensor's free height and width. Without it all sizes are fixed."""
    expected = {name: values.numpy() for name, values in model.named(*checked.values()).items()}
    given = {name: values.numpy() for name, values in checked.items()}
    sides = {
        name: {values.ndim - 2: f"{size_name(name)}height", values.ndim - 1: f"{size_name(name)}width"}
        for name, values in (given | expected).items()
        if size_name and values.ndim > 2
    }
    with result.writing() as partial, warnings.catch_warnings(action="ignore"), quiet_transformers():
        # The exporter that is built on `torch.export` takes several times as long, and needs another library.
        names: dict[str, Any] = {"input_names": list(given), "output_names": list(expected), "dynamic_axes": sides}
        torch.onnx.export(model, tuple(traced.values()), partial, **names, dynamo=False)
        onnxruntime.disable_telemetry_events()
        found = onnxruntime.InferenceSession(partial, providers=["CPUExecutionProvider"]).run(None, given)
        difference = max(map(_difference, expected, found, expected.values(), strict=True))
        if not difference < _TOLERANCE:
            raise GlassdepthError(
                f"ONNX Runtime differs from PyTorch by {difference:.1%} of the range; nothing was written"
            )
    return difference
