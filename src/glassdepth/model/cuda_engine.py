"""Runs the network on an NVIDIA GPU, in float16."""

import math
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from glassdepth.model.batching import Batcher
from glassdepth.model.checkpoint import load_network
from glassdepth.model.cuda_graph import Recording
from glassdepth.model.engine import Engine, Outputs
from glassdepth.model.hardware import compiled
from glassdepth.model.preprocessing import Preprocessing
from glassdepth.model.source import ModelSource
from glassdepth.notices import announce

# Recording a graph costs two more passes, so only shapes that recur get one.
_CALLS_BEFORE_GRAPH = 3
_MAX_GRAPHS = 32
# A job's length is unknown, so a shape is compiled once it has run for about as long as compiling takes.
_SECONDS_BEFORE_COMPILING = 60
_MAX_BATCH = 16
_BYTES_A_PHOTO = 4e9


def prepare_on(device: torch.device, steps: Preprocessing, pixels: np.ndarray, photo_size: tuple[int, int]) -> Tensor:
    """As `steps.prepare`, which takes a CPU longer than a small network takes a GPU."""
    if steps.original or steps.resample != Image.Resampling.BICUBIC:
        return torch.from_numpy(steps.prepare(pixels, photo_size)).to(device)
    staged = torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=device.type == "cuda")
    staged.numpy()[:] = pixels
    photo, size = staged.to(device, non_blocking=True).permute(2, 0, 1), steps.network_size(*photo_size)[::-1]
    if photo.shape[1:] != size:
        photo = functional.interpolate(photo[None].float(), size, mode="bicubic", antialias=True)[0]
        photo = photo.round_().clamp_(0, 255)
    return photo / 255


def streamline(encoder: Any) -> None:
    """Spare a frozen DINOv2 two steps that are slow on a GPU."""
    interpolate, positions = encoder.embeddings.interpolate_pos_encoding, {}

    def remembered(tokens: Tensor, *size: int) -> Tensor:
        """Resampling the position embeddings takes a GPU longer than the rest of the network. Sizes are few."""
        if size not in positions:
            positions[size] = interpolate(tokens, *size)
        return positions[size]

    encoder.embeddings.interpolate_pos_encoding = remembered
    # While being compiled, transformers builds a mask that hides nothing, but rules out fused attention.
    encoder.encoder.register_forward_pre_hook(
        lambda _, tokens, options: (tokens, options | {"attention_mask": None}), with_kwargs=True
    )


class CudaEngine(Engine):
    def __init__(self, source: ModelSource, device: str) -> None:
        self._device = torch.device(device)
        self._network = load_network(source).requires_grad_(False)
        self._network.to(device, memory_format=torch.channels_last).halve()  # type: ignore[call-overload]
        streamline(self._network.depth.backbone)
        self._calls: Counter[torch.Size] = Counter()
        self._seconds_in_jobs: defaultdict[torch.Size, float] = defaultdict(float)
        self._graphs: dict[torch.Size, Recording[tuple[Tensor, ...]]] = {}
        self._pool = torch.cuda.graph_pool_handle()
        self._jobs = 0
        memory = torch.cuda.get_device_properties(self._device).total_memory
        self._batcher = Batcher(self._run, largest := int(np.clip(memory // _BYTES_A_PHOTO, 1, _MAX_BATCH)))
        # One batch is read or written while another is in the network.
        self._threads = max(3, 2 * min(largest, os.cpu_count() or 1))
        self.device = f"{device} (PyTorch, float16)"

    @contextmanager
    def many_calls(self) -> Iterator[int]:
        """Only here does compiling begin unasked: it would stall a live camera's loop."""
        self._jobs += 1
        try:
            yield self._threads
        finally:
            self._jobs -= 1

    def warm_up(self, photo_size: tuple[int, int]) -> None:
        width, height = self._network.card.preprocessing.network_size(*photo_size)
        self._seconds_in_jobs[torch.Size((1, 3, height, width))] += _SECONDS_BEFORE_COMPILING

    def _record(self, network: Callable[[Tensor], tuple[Tensor, ...]], batch: Tensor) -> None:
        self._graphs[batch.shape] = Recording(lambda fixed: network(fixed["pixels"]), {"pixels": batch}, self._pool)

    def _compile(self, batch: Tensor) -> None:
        count, _, height, width = batch.shape
        announce(f"Compiling for batches of {count} at {width}×{height} (up to a minute)")
        # A plain pass fills what `streamline` remembers, which must not change under the compiler.
        self._network(batch)
        # Weights that are known to be constant let it merge attention's three projections.
        with torch._inductor.config.patch(freezing=True):
            self._record(compiled(self._network), batch)

    def _run(self, batch: Tensor) -> list[Tensor]:
        shape = batch.shape
        self._calls[shape] += 1
        with torch.cuda.device(self._device):
            if self._seconds_in_jobs[shape] >= _SECONDS_BEFORE_COMPILING:
                self._seconds_in_jobs[shape] = -math.inf
                self._compile(batch)
            elif self._calls[shape] >= _CALLS_BEFORE_GRAPH and self._may_record(shape):
                self._record(self._network, batch)
            start = time.perf_counter()
            outputs = self._graphs[shape]({"pixels": batch}) if shape in self._graphs else self._network(batch)
            pinned = [output.to("cpu", non_blocking=True) for output in outputs]
            torch.cuda.current_stream().synchronize()
        if self._jobs:
            self._seconds_in_jobs[shape] += time.perf_counter() - start
        return pinned

    def _may_record(self, shape: torch.Size) -> bool:
        return shape not in self._graphs and len(self._graphs) < _MAX_GRAPHS

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        prepared = prepare_on(self._device, self._network.card.preprocessing, pixels, photo_size)
        # A result that the caller keeps must not hold its whole batch in pinned memory.
        values, *logits = (output.numpy().copy() for output in self._batcher(prepared))
        return values, logits[0] if logits else None
