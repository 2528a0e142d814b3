"""What the repair network learns from: a depth model's outputs on a render, and a new simulated camera each epoch."""

import cv2
import numpy as np
import torch

from glassdepth.datasets.sample import Surface
from glassdepth.inference.prediction import probability
from glassdepth.network.repair.records import REPAIR_SIZE
from glassdepth.rendering.depth_cameras import Random, TrueView, blotches, read_view
from glassdepth.training.examples import Batch, Key, truth_at
from glassdepth.training.feature_cache import CachedExamples
from glassdepth.training.stored import StoredExamples

_FEWEST_READINGS = 0.02


def _worsened(rng: Random, maps: dict[str, np.ndarray], tom_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The prediction and its mask, as other models give them, or this one on photos, or a user who has true masks."""
    predicted, logits, shape = maps["predicted"], maps["tom_logits"], tom_mask.shape
    if rng.random() < 0.1:
        deceived = tom_mask * (rng.random() + 0.3 * blotches(rng, shape, 30)).clip(0, 1)
        predicted = predicted * cv2.blur(1 - deceived * (1 - 1 / maps["behind_ratio"].clip(1)), (3, 3))
    if rng.random() < 0.2:
        predicted = cv2.GaussianBlur(predicted, (0, 0), rng.uniform(0.4, 1))
    if rng.random() < 0.08:
        return predicted, tom_mask.astype(np.float32)
    logits += rng.normal(-0.3, 1.2) + rng.uniform(0, 1.5) * blotches(rng, shape, 35)
    return predicted, probability(logits)


class RepairExamples(StoredExamples):
    """The model's outputs are cached. `identity` changes whenever they may."""

    def __init__(self, frames: CachedExamples, identity: object) -> None:
        self._frames = frames
        super().__init__("predictions", [(identity, path.name) for path in frames.paths])

    def worked_out(self, index: int) -> Batch:
        frame, _, answer = self._frames.answered(index)
        outputs = answer.named()
        truth = truth_at(frame, outputs["disparity"].shape[2])
        stored = {name: truth[name] for name in ("disparity", "behind_ratio", "surface")}
        stored |= {"predicted": outputs["disparity"][0], "tom_logits": outputs["tom_logits"][0].half()}
        pixels = torch.nn.functional.adaptive_avg_pool2d(frame["pixels"].float(), truth["surface"].shape)  # type: ignore[arg-type]
        return stored | {"facing": -truth["normals"][2], "pixels": pixels.round().byte().permute(1, 2, 0)}

    def _view(self, index: int, rng: Random) -> dict[str, np.ndarray]:
        """A part of the frame, perhaps mirrored, at the network's size."""
        maps = {name: values.numpy() for name, values in self.read(index).items()}
        sides = np.array(maps["surface"].shape)
        kept = np.rint(sides * (rng.uniform(0.7, 1.15, 2).clip(max=1) if self._frames.examples.augment else 1))
        (top, left), (height, width) = rng.integers(sides - kept + 1), kept.astype(int)
        step = rng.choice([-1, 1])
        maps["behind_ratio"], maps["tom_logits"] = (
            maps[name].astype(np.float32) for name in ("behind_ratio", "tom_logits")
        )
        maps["facing"] = maps["facing"] / np.float32(127)
        return {
            name: cv2.resize(
                values[top : top + height, left : left + width][:, ::step],
                REPAIR_SIZE,
                interpolation=cv2.INTER_LINEAR
                if name in {"predicted", "tom_logits", "pixels"}
                else cv2.INTER_NEAREST_EXACT,
            )
            for name, values in maps.items()
        }

    def __getitem__(self, key: Key) -> Batch:
        rng = self._frames.examples.rng_for(key)
        maps = self._view(key[0], rng)
        truth, pixels = maps["disparity"], maps["pixels"].transpose(2, 0, 1) / np.float32(255)
        tom_mask = np.isin(maps["surface"], (Surface.MIRROR, Surface.GLASS))
        view = TrueView(truth, maps["behind_ratio"], maps["surface"], maps["facing"], pixels.max(0))
        readings = read_view(rng, view)
        if np.mean((readings > 0) & ~tom_mask) < _FEWEST_READINGS:
            readings = truth
        predicted, chance = _worsened(rng, maps, tom_mask)
        example = {"readings": readings, "pixels": pixels, "predicted": predicted, "chance": chance, "truth": truth}
        floats = {name: torch.tensor(values, dtype=torch.float32) for name, values in example.items()}
        return floats | {"tom_mask": torch.tensor(tom_mask)}
