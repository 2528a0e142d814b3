"""An encoder alone in 8-bit integers, for caching features on a CPU in half of PyTorch's time."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from glassdepth.checkpoints.loading import quiet_transformers
from glassdepth.engines.convert import tracing_inputs, usual_shapes
from glassdepth.engines.int8 import quantise_encoder
from glassdepth.engines.openvino_compiling import traced
from glassdepth.engines.openvino_files import TRUNK, float_type
from glassdepth.engines.openvino_import import core, ov
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Record


@dataclass(frozen=True)
class _Features(Record[Tensor]):
    levels: Tensor


@torch.no_grad()
def int8_encoder(network: StagedNetwork, side_px: int) -> Callable[[Tensor], Tensor]:
    """From 1×3×H×W pixels to levels×tokens×channels features, rounded as the int8 engine rounds them.

    It is fastest on the usual shapes with a shorter side of `side_px`.
    """
    fixed = usual_shapes(Preprocessing(side_px, side_px))
    copy = deepcopy(network).eval().requires_grad_(False)
    with torch.autocast("cpu", enabled=False), warnings.catch_warnings(action="ignore"), quiet_transformers():
        quantise_encoder(copy)
        model = traced(copy, lambda inputs: _Features(torch.cat(list(copy.encode(inputs)))), tracing_inputs())
    settings = {
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": float_type(TRUNK),
        "ENABLE_CPU_PINNING": False,
    }

    @lru_cache
    def compiled(shape: tuple[int, ...]) -> ov.CompiledModel:
        model.reshape({0: [1, 3, *shape]})
        return core.compile_model(model, "CPU", settings)

    def encode(pixels: Tensor) -> Tensor:
        shape = pixels.shape[2:] if pixels.shape[2:] in fixed else (-1, -1)
        return torch.from_numpy(compiled(tuple(shape))(pixels.contiguous().numpy())[0])

    return encode
