"""Runs any other transformers depth model between the two halves of its own processor."""

import threading
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from glassdepth.checkpoints.card import CARD_FILE
from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import ModelSource
from glassdepth.checkpoints.variants import ASK
from glassdepth.engines.hardware import naming_out_of_memory
from glassdepth.engines.interface import Engine
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.maps import read_map, resize_map
from glassdepth.files.photos import read_photo
from glassdepth.network.base import EXAMPLE_PHOTO
from glassdepth.network.spec import Outputs


class ProcessorEngine(Engine):
    """Depth Pro's processor and the second half of ZoeDepth's need torchvision, so their steps are taken here."""

    @naming_out_of_memory()
    def __init__(self, source: ModelSource, device: str) -> None:
        self._network, self._kind = load_network(source).to(device), source.spec.config["model_type"]
        self._lock = threading.Lock()
        self.device = f"{device} (PyTorch, float32)"
        with naming_errors(source.name):
            self._processor = None if self._kind == "depth_pro" else AutoImageProcessor.from_pretrained(source.path)
            is_known = source.variant or source.name.startswith("Intel/") or (source.path / CARD_FILE).exists()
            if self._kind == "dpt" and not is_known and self._runs_as_depth():
                raise GlassdepthError(f"has MiDaS's layout, but its output grows with distance; {ASK}")

    def _runs_as_depth(self) -> bool:
        """Someone's fine-tune of DPT may give metres under the very same configuration."""
        photo, truth_m = read_photo(EXAMPLE_PHOTO), read_map(EXAMPLE_PHOTO.with_suffix(".depth.png"))
        (values,) = self(photo.pixels, photo.size).named().values()
        small = resize_map(values, truth_m.shape[::-1])
        return bool(np.ptp(small) > 0 and np.corrcoef(small.ravel(), truth_m.ravel())[0, 1] > 0.5)

    def _before(self, pixels: np.ndarray) -> Tensor:
        if self._processor:
            prepared = self._processor(images=Image.fromarray(pixels), return_tensors="pt")
            return prepared["pixel_values"].to(self._network.device)
        steps, photo = self._network.spec.preprocessing, torch.tensor(pixels, device=self._network.device)
        normalised = self._network.normalised(photo.permute(2, 0, 1)[None] / 255)
        return functional.interpolate(normalised, (steps.height, steps.width), mode="bilinear")

    def _after(self, raw: Any, height: int, width: int) -> Tensor:
        if self._processor is None:
            inverse = raw.predicted_depth[0]
            if raw.field_of_view is None:
                return inverse
            return 1 / (inverse * 2 * torch.tan(torch.deg2rad(raw.field_of_view[0]) / 2)).clamp(1e-4, 1e4)
        if self._kind == "zoedepth":
            down, across = (int(3 * np.sqrt(side / 2)) if self._processor.do_pad else 0 for side in (height, width))
            padded_size = height + 2 * down, width + 2 * across
            padded = functional.interpolate(raw.predicted_depth[:, None], padded_size, mode="bicubic")
            return padded[0, 0, down : down + height, across : across + width]
        (result,) = self._processor.post_process_depth_estimation(raw, target_sizes=[(height, width)])
        return result["predicted_depth"].reshape(height, width)

    @torch.inference_mode()
    @naming_out_of_memory()
    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int], zoom: int = 1) -> Outputs[np.ndarray]:
        if zoom != 1:
            raise GlassdepthError("high detail is for Depth Anything and glassdepth models")
        batch = self._before(pixels)
        with self._lock:
            values = self._after(self._network.depth(batch), *pixels.shape[:2])
        return Outputs(**self._network.spec.main_output(values.float().cpu().numpy()))
