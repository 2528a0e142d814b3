"""Runs networks through PyTorch: ours on a GPU, and any other transformers depth model as a baseline."""

import threading
from collections import Counter

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from transformers import AutoModelForDepthEstimation
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from glassdepth.errors import naming_errors
from glassdepth.model.checkpoint import load_network, load_strictly
from glassdepth.model.engine import Outputs
from glassdepth.model.source import ModelSource

# Recording a CUDA graph costs about one more pass and holds its memory, so only sizes that recur get one.
_CALLS_BEFORE_GRAPH = 3
_MAX_GRAPHS = 4


class TorchEngine:
    def __init__(self, source: ModelSource, device: str) -> None:
        self._network = load_network(source).to(device)
        self._device = torch.device(device)
        self._precision = torch.float16 if self._device.type == "cuda" else torch.float32
        self._network.depth.backbone.to(self._precision)
        self._network.depth.neck.to(self._precision)
        self._calls: Counter[torch.Size] = Counter()
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensor, tuple[Tensor, ...]]] = {}
        self._lock = threading.Lock()
        self.device = f"{device} (PyTorch, {str(self._precision).removeprefix('torch.')})"

    def _forward(self, batch: Tensor) -> tuple[Tensor, ...]:
        return self._network.read_out(self._network.trunk(batch).float())

    def _replay(self, batch: Tensor) -> tuple[Tensor, ...]:
        """At batch 1 a GPU waits on Python between kernels; a graph launches them all at once."""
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

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        batch = torch.from_numpy(self._network.card.preprocessing.prepare(pixels, photo_size))[None]
        with self._lock:
            if self._device.type == "cuda":
                with torch.cuda.device(self._device):
                    outputs = self._replay(batch.to(self._device))
            else:
                outputs = self._forward(batch.to(self._device))
            values, *logits = (output[0].cpu().numpy() for output in outputs)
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

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        inputs = self._processor(images=Image.fromarray(pixels), return_tensors="pt").to(self._model.device)
        sizes = {"target_sizes": [pixels.shape[:2]]}
        if self._model.config.model_type == "zoedepth":
            sizes["source_sizes"] = sizes["target_sizes"]
        with self._lock:
            (result,) = self._processor.post_process_depth_estimation(self._model(**inputs), **sizes)
        return result["predicted_depth"].float().cpu().numpy().reshape(pixels.shape[:2]), None
