"""How a photo is sized for a network and how the result is sized back. Each family of weights has its own way."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import cv2
import numpy as np
from PIL import Image

PATCH_PX = 14
# Attention is quadratic in tokens, so a panorama is held to this many squares' worth.
MAX_SQUARES = 4


@dataclass(frozen=True)
class Preprocessing:
    width: int = 518
    height: int = 518
    rule: Literal["cover", "least_change", "stretch"] = "cover"
    """Scale until both sides reach the size, scale by whichever side's factor is nearer 1, or force the size."""
    original: bool = False
    """Shrink as Depth Anything's own code does: cubic without antialiasing."""
    enlarge: Literal["cubic", "bilinear", "corners"] = "cubic"
    """As transformers, as the code of Depth Anything V1, or as that of V2: bilinear through the corner pixels."""
    multiple: int = PATCH_PX
    resample: int = Image.Resampling.BICUBIC.value
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    std: tuple[float, ...] = (0.229, 0.224, 0.225)

    @classmethod
    def from_transformers(cls, settings: dict[str, Any]) -> Preprocessing:
        size = settings.get("size") or 518
        size = size if isinstance(size, dict) else {"shortest_edge": size}
        normalises, levels = settings.get("do_normalize", True), 1 if settings.get("do_rescale", True) else 255
        mean, std = (
            np.broadcast_to(settings.get(key, 0.5) if normalises else neutral, 3) / levels
            for key, neutral in (("image_mean", 0.0), ("image_std", 1.0))
        )
        return cls(
            size.get("width") or size["shortest_edge"],
            size.get("height") or size["shortest_edge"],
            "least_change" if settings.get("keep_aspect_ratio") else "stretch",
            multiple=settings.get("ensure_multiple_of", 1),
            resample=settings.get("resample", cls.resample),
            mean=tuple(mean.tolist()),
            std=tuple(std.tolist()),
        )

    def to_transformers(self) -> dict[str, Any]:
        return {
            "image_processor_type": "DPTImageProcessor",
            "size": {"height": self.height, "width": self.width},
            "keep_aspect_ratio": self.rule != "stretch",
            "ensure_multiple_of": self.multiple,
            "resample": self.resample,
            "image_mean": self.mean,
            "image_std": self.std,
            "do_pad": False,
        }

    def zoomed(self, zoom: int) -> Preprocessing:
        return replace(self, width=zoom * self.width, height=zoom * self.height)

    @property
    def enough_px(self) -> int | None:
        """A shorter side from which the network's input is as good as from the whole photo."""
        return None if self.original else 2 * max(self.width, self.height)

    def network_size(self, width: int, height: int) -> tuple[int, int]:
        scales = np.array([self.width / width, self.height / height])
        if self.rule != "stretch":
            scales[:] = scales.max() if self.rule == "cover" else min(scales[::-1], key=lambda scale: abs(1 - scale))
        sides = scales * (width, height)
        sides *= min(1, np.sqrt(MAX_SQUARES * self.width * self.height / sides.prod()))
        across, down = (max(PATCH_PX, round(side / self.multiple) * self.multiple) for side in sides.tolist())
        return across, down

    def prepare(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> np.ndarray:
        """3×h×w float32 in about [0, 1]. The network normalises it."""
        size = self.network_size(*photo_size)
        if self.original:
            resized = cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_CUBIC)
        else:
            resized = np.asarray(Image.fromarray(pixels).resize(size, self.resample))
        return np.ascontiguousarray(resized.transpose(2, 0, 1), np.float32) / np.float32(255)

    def restore(self, values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """The network's output at (width, height)."""
        if self.enlarge == "bilinear":
            return cv2.resize(values, size)
        if self.enlarge == "corners":
            across, down = (np.array(values.shape[::-1]) - 1) / np.maximum(np.array(size) - 1, 1)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(
                values, np.diag([across, down, 1])[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
        # Cubic overshoots at edges, and an overshoot below zero would be a depth behind the camera.
        resized = cv2.resize(values, size, interpolation=cv2.INTER_CUBIC)
        return resized.clip(values.min(), values.max(), out=resized)
