"""Runs networks through plain PyTorch: ours on Apple's GPUs, and any other transformers depth model as a baseline."""

import threading

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForDepthEstimation
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from glassdepth.errors import naming_errors
from glassdepth.model.checkpoint import load_network, load_strictly
from glassdepth.model.engine import Engine, Outputs
from glassdepth.model.source import ModelSource


class TorchEngine(Engine):
    def __init__(self, source: ModelSource, device: str) -> None:
        self._network = load_network(source).to(device)
        self._lock = threading.Lock()
        self.device = f"{device} (PyTorch, float32)"

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        batch = torch.from_numpy(self._network.card.preprocessing.prepare(pixels, photo_size))[None]
        with self._lock:
            values, *logits = (output[0].cpu().numpy() for output in self._network(batch.to(self._network.mean.device)))
        return values, logits[0] if logits else None


class ForeignEngine(Engine):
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
