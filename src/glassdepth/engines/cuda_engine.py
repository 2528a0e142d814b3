"""Runs the network on an NVIDIA GPU, in float16."""

import os
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

from glassdepth.checkpoints.loading import load_for_engine
from glassdepth.checkpoints.source import ModelSource
from glassdepth.engines.batching import Batcher
from glassdepth.engines.cuda_graph import Graphs
from glassdepth.engines.hardware import naming_out_of_memory
from glassdepth.engines.interface import Engine
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Inputs, Outputs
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
    # While being compiled, transformers builds a mask that hides nothing, but rules out fused attention. It builds
    # none for an attention function of a name that it does not know.
    AttentionInterface.register("unmasked", AttentionInterface()["sdpa"])
    encoder.set_attn_implementation("unmasked")


class CudaEngine(Engine):
    @naming_out_of_memory()
    def __init__(self, source: ModelSource, device: str) -> None:
        self._device = torch.device(device)
        self._network = load_for_engine(source)
        self._network.to(device, memory_format=torch.channels_last).halve()  # type: ignore[call-overload]
        streamline(self._network.encoder)
        self._calls: Counter[torch.Size] = Counter()
        self._seconds_in_jobs: defaultdict[torch.Size, float] = defaultdict(float)
        self._graphs = Graphs(self._device)
        self._due: set[torch.Size] = set()
        self._compiled: set[torch.Size] = set()
        self._jobs = 0
        memory = torch.cuda.get_device_properties(self._device).total_memory
        self._batcher = Batcher(self._run, largest := int(np.clip(memory // _BYTES_A_PHOTO, 1, _MAX_BATCH)))
        # One batch is read or written while another is in the network.
        self._threads = max(3, 2 * min(largest, os.process_cpu_count() or 1))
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
        width, height = self._network.spec.preprocessing.network_size(*photo_size)
        self._due.add(torch.Size((1, 3, height, width)))
        super().warm_up(photo_size)

    def _compile(self, inputs: Inputs[Tensor]) -> None:
        count, _, height, width = inputs.pixels.shape
        announce(f"Compiling for batches of {count} at {width}×{height} (up to a minute)")
        # A plain pass fills what `streamline` remembers, which must not change under the compiler.
        self._network(inputs)
        # A missing C compiler must not end a long job half way. Weights that are known to be constant let the
        # compiler merge attention's three projections.
        with torch._dynamo.config.patch(suppress_errors=True), torch._inductor.config.patch(freezing=True):
            self._graphs.record(torch.compile(self._network, dynamic=False, disable=not find_spec("triton")), inputs)

    def _run(self, inputs: Inputs[Tensor]) -> Outputs[Tensor]:
        shape, graphs = inputs.pixels.shape, self._graphs
        self._calls[shape] += 1
        with torch.cuda.device(self._device):
            if shape in self._due and shape not in self._compiled:
                self._compiled.add(shape)
                self._compile(inputs)
            elif self._calls[shape] >= _CALLS_BEFORE_GRAPH and shape not in graphs and len(graphs) < _MAX_GRAPHS:
                graphs.record(self._network, inputs)
            start = time.perf_counter()
            outputs = graphs(inputs) if shape in graphs else self._network(inputs)
            pinned = outputs.map(lambda values: values.to("cpu", non_blocking=True))
            torch.cuda.current_stream().synchronize()
        if self._jobs:
            self._seconds_in_jobs[shape] += time.perf_counter() - start
            if self._seconds_in_jobs[shape] >= _SECONDS_BEFORE_COMPILING:
                self._due.add(shape)
        return pinned

    @torch.inference_mode()
    @naming_out_of_memory()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int], zoom: int = 1) -> Outputs[np.ndarray]:
        inputs = Inputs(prepare_on(self._device, self._network.spec.preprocessing.zoomed(zoom), pixels, photo_size))
        # A result that the caller keeps must not hold its whole batch in pinned memory.
        return self._batcher(inputs).map(lambda values: values.numpy().copy())
