"""Which samples make up each step, and each one cut to size.

Every random choice follows from the seed and the sample's place in the run. A resumed run, and one spread over
several processes, therefore sees exactly what an unbroken single process would.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from glassdepth.datasets.sample import Entry, Sample
from glassdepth.errors import GlassdepthError
from glassdepth.files.maps import resize_map
from glassdepth.geometry.alignment import invert
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.training.recipe import Recipe

Batch = dict[str, Tensor]
Key = tuple[int, int]
"""A sample's index, and the epoch that seeds its augmentation."""

DRAWS = 16
_MAPS = ("disparity", "tom_mask", "normals", "surface", "behind_ratio")


def hold_out(entries: Sequence[Entry], recipe: Recipe) -> tuple[list[Entry], list[Entry]]:
    """Split whole scenes into training and validation, by a hash of their names."""
    scenes = sorted({entry.scene for entry in entries}, key=lambda scene: (zlib.crc32(scene.encode()), scene))
    wanted = max(1, round(recipe.validation_share * len(scenes))) if recipe.validation_share else 0
    if wanted >= len(scenes):
        raise GlassdepthError("too few scenes to hold any out for validation; add data or set validation_share=0")
    held = set(scenes[:wanted])
    validation = [entry for entry in entries if entry.scene in held]
    stride = max(1, -(-len(validation) // recipe.validation_frames))
    return [entry for entry in entries if entry.scene not in held], validation[::stride]


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)


def micro_batches(recipe: Recipe, count: int, steps: range, process: int, processes: int) -> Iterator[list[Key]]:
    """This process's share of each step's batch, in `recipe.accumulation` parts."""
    for step in steps:
        places = np.arange(step * recipe.batch_size, (step + 1) * recipe.batch_size)
        for part in places.reshape(processes, recipe.accumulation, -1)[process].tolist():
            yield [(int(_order(recipe.seed, place // count, count)[place % count]), place // count) for place in part]


@dataclass(frozen=True)
class _View:
    """The part of a frame that an example shows."""

    size: tuple[int, int]
    is_whole: bool
    along: float
    """Where on the longer side a square lies, from 0 to 1."""
    is_flipped: bool

    def crop(self, values: np.ndarray) -> np.ndarray:
        if not self.is_whole:
            height, width = values.shape[:2]
            short = min(height, width)
            top, left = round(self.along * (height - short)), round(self.along * (width - short))
            values = values[top : top + short, left : left + short]
        return np.ascontiguousarray(values[:, ::-1] if self.is_flipped else values)

    def of(self, values: np.ndarray) -> np.ndarray:
        return resize_map(self.crop(values), self.size, nearest=True)


def _scene_truth(sample: Sample, view: _View) -> dict[str, Any]:
    """Compact, since it may be cached. What the sample lacks is zero."""
    nothing = np.zeros(view.size[::-1], np.uint8)
    normals = np.stack([nothing] * 3 if sample.normals is None else [*map(view.of, sample.normals.transpose(2, 0, 1))])
    signs = np.array([-1 if view.is_flipped else 1, 1, 1])[:, None, None]
    behind = nothing if sample.behind_m is None else view.of(sample.behind_m * invert(sample.depth_m))
    return {
        "focal": np.float32(sample.camera.fy / min(sample.pixels().shape[:2]) if sample.camera else 0),
        "normals": np.rint(127 * signs * normals).astype(np.int8),
        "surface": nothing if sample.surface is None else view.of(sample.surface),
        "behind_ratio": behind.astype(np.float16),
    }


def truth_at(batch: Batch, width: int) -> Batch:
    """A batch's or an example's truths, with their maps thinned to that width."""
    strides = {name: batch[name].shape[-1] // width for name in _MAPS if name in batch}
    maps = {name: batch[name][..., ::stride, ::stride] for name, stride in strides.items()}
    return maps | {name: batch[name] for name in ("is_labelled", "focal") if name in batch}


class Examples(Dataset[Batch]):
    """Crops whose colour is still as stored; `augment.photograph` finishes them on the training device."""

    def __init__(self, entries: Sequence[Entry], recipe: Recipe, augment: bool) -> None:
        self.entries, self.recipe, self.augment = entries, recipe, augment

    def __len__(self) -> int:
        return len(self.entries)

    def rng_for(self, key: Key) -> np.random.Generator:
        """By the sample's name, so that more data does not change what the rest draw."""
        name = self.entries[key[0]].name.encode(errors="replace")
        return np.random.default_rng([self.recipe.seed, zlib.crc32(name), key[1]])

    def __getitem__(self, key: Key) -> Batch:
        entry, side = self.entries[key[0]], self.recipe.side_px
        rng = self.rng_for(key)
        sample = entry.load()
        depth_m = sample.depth_m if self.recipe.truth == "depth" else sample.sensor_depth_m
        if depth_m is None:
            raise GlassdepthError(f"{entry.name}: has no sensor depth, which the recipe's `truth` asks for")
        along, flip = rng.random(2) if self.augment else (0.5, 1)
        whole = Preprocessing(side, side).network_size(*depth_m.shape[::-1])
        view = _View(whole if self.recipe.whole_frames else (side, side), self.recipe.whole_frames, along, flip < 0.5)
        colour = view.crop(sample.pixels()).astype(np.float32) / (1 if sample.is_linear else 255)
        shrinks = len(colour) > view.size[1]
        colour = cv2.resize(colour, view.size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
        tom_mask = np.zeros_like(depth_m, bool) if sample.tom_mask is None else sample.tom_mask
        if self.recipe.tom_labels == "reflectance" and sample.dark_mask is not None:
            tom_mask = sample.dark_mask
        example = {
            "colour": colour.transpose(2, 0, 1),
            "is_linear": sample.is_linear,
            "disparity": invert(view.of(depth_m)),
            "tom_mask": view.of(tom_mask),
            "is_labelled": sample.tom_mask is not None,
            "draws": rng.random(DRAWS, np.float32),
        }
        if self.recipe.scene_weight:
            example |= _scene_truth(sample, view)
        if self.augment and self.recipe.camera_effects:
            example["noise"] = rng.standard_normal((3, *view.size[::-1]), np.float32)
        return {name: torch.tensor(values) for name, values in example.items()}
