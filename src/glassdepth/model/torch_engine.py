"""Runs networks through PyTorch: ours on a GPU, and any other transformers depth model as a baseline."""

import math
import os
import threading
import time
from collections import Counter
from contextlib import nullcontext

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForDepthEstimation
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from glassdepth.errors import naming_errors
from glassdepth.model.batching import Batcher
from glassdepth.model.checkpoint import load_network, load_strictly
from glassdepth.model.engine import Outputs
from glassdepth.model.hardware import compile_blocks
from glassdepth.model.source import ModelSource

# Recording a CUDA graph costs about one more pass and holds its memory, so only shapes that recur get one.
_CALLS_BEFORE_GRAPH = 3
_MAX_GRAPHS = 8
# A job's length is unknown, so compiling waits until the network has run for about as long as compiling takes.
_SECONDS_BEFORE_COMPILING = 30


class TorchEngine:
    def __init__(self, source: ModelSource, device: str) -> None:
        self._network = load_network(source).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._device = torch.device(device)
        precision = torch.float16 if self._device.type == "cuda" else torch.float32
        for part in filter(None, (self._network.depth.backbone, self._network.adapter, self._network.depth.neck)):
            part.to(precision)
        self._calls: Counter[torch.Size] = Counter()
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, tuple[Tensor, ...]]] = {}
        self._seconds_to_compiling: float = _SECONDS_BEFORE_COMPILING
        self._batcher = Batcher(self._run)
        self.device = f"{device} (PyTorch, {str(precision).removeprefix('torch.')})"

    def many_calls(self) -> nullcontext[int]:
        return nullcontext(int(np.clip(os.cpu_count() or 1, 3, 16)))

    def _forward(self, batch: Tensor) -> tuple[Tensor, ...]:
        return self._network.read_out(self._network.trunk(batch).float())

    def _replay(self, batch: Tensor) -> tuple[Tensor, ...]:
        """At small batches a GPU waits on Python between kernels; a graph launches them all at once."""
        self._calls[batch.shape] += 1
        if self._calls[batch.shape] == _CALLS_BEFORE_GRAPH and len(self._graphs) < _MAX_GRAPHS:
            graph, fixed_input = torch.cuda.CUDAGraph(), batch.clone()
            # Libraries set up their handles on a thread's first pass, which they cannot do while it is recorded.
            self._forward(fixed_input)
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self._graphs[batch.shape] = graph, fixed_input, self._forward(fixed_input)
        if batch.shape not in self._graphs:
            return self._forward(batch)
        graph, fixed_input, outputs = self._graphs[batch.shape]
        fixed_input.copy_(batch)
        graph.replay()
        return outputs

    def _run(self, batch: Tensor) -> list[Tensor]:
        if self._device.type != "cuda":
            return [output.cpu() for output in self._forward(batch)]
        if self._seconds_to_compiling < 0:
            self._seconds_to_compiling = math.inf
            compile_blocks(self._network.depth.backbone)
            self._calls.clear()
            self._graphs.clear()
        start = time.perf_counter()
        with torch.cuda.device(self._device):
            outputs = [output.cpu() for output in self._replay(batch)]
        self._seconds_to_compiling -= time.perf_counter() - start
        return outputs

    def _prepare(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Tensor:
        """Resizing takes a CPU longer than a small network takes a GPU, so the usual kind is done on the card."""
        steps = self._network.card.preprocessing
        if self._device.type == "mps" or steps.original or steps.resample != Image.Resampling.BICUBIC:
            return torch.from_numpy(steps.prepare(pixels, photo_size)).to(self._device)
        staged = torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=self._device.type == "cuda")
        staged.numpy()[:] = pixels
        photo = staged.to(self._device, non_blocking=True).permute(2, 0, 1)[None].float()
        resized = functional.interpolate(photo, steps.network_size(*photo_size)[::-1], mode="bicubic", antialias=True)
        return resized[0].round().clamp(0, 255) / 255

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        values, *logits = (output.numpy() for output in self._batcher(self._prepare(pixels, photo_size)))
        return values, logits[0] if logits else None


class ForeignEngine:
    """A transformers model that is not Depth Anything, between its own processor's two halves."""

    def __init__(self, source: ModelSource, device: str) -> None:
        with naming_errors(source.name):
            self._model = load_strictly(
                AutoModelForDepthEstimation, source.path, ignore_unexpected=True, use_safetensors=True
            ).to(device)
            self._processor = AutoImageProcessor.from_pretrained(source.path)
        self._lock = threading.Lock()
        self.device = f"{device} (PyTorch, float32)"

    def many_calls(self) -> nullcontext[int]:
        return nullcontext(3)

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        inputs = self._processor(images=Image.fromarray(pixels), return_tensors="pt").to(self._model.device)
        sizes = {"target_sizes": [pixels.shape[:2]]}
        if self._model.config.model_type == "zoedepth":
            sizes["source_sizes"] = sizes["target_sizes"]
        with self._lock:
            (result,) = self._processor.post_process_depth_estimation(self._model(**inputs), **sizes)
        return result["predicted_depth"].float().cpu().numpy().reshape(pixels.shape[:2]), None
