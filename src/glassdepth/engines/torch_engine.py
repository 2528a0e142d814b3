"""Runs our network through plain PyTorch, as on Apple's GPUs."""

import threading

import numpy as np
import torch

from glassdepth.checkpoints.loading import load_for_engine
from glassdepth.checkpoints.source import ModelSource
from glassdepth.engines.hardware import naming_out_of_memory
from glassdepth.engines.interface import Engine
from glassdepth.network.spec import Inputs, Outputs


class TorchEngine(Engine):
    @naming_out_of_memory()
    def __init__(self, source: ModelSource, device: str) -> None:
        self._network = load_for_engine(source).to(device)
        self._lock = threading.Lock()
        self.device = f"{device} (PyTorch, float32)"

    @torch.inference_mode()
    @naming_out_of_memory()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int], zoom: int = 1) -> Outputs[np.ndarray]:
        inputs = Inputs(self._network.spec.preprocessing.zoomed(zoom).prepare(pixels, photo_size))
        with self._lock:
            outputs = self._network(inputs.map(lambda values: torch.from_numpy(values)[None].to(self._network.device)))
            return outputs.map(lambda values: values[0].cpu().numpy())
