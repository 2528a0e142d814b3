"""Which samples make up each step, and each one cut to size.

Every random choice follows from the seed and the sample's place in the run. A resumed run, and one spread over
several processes, therefore sees exactly what an unbroken single process would.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from glassdepth.datasets.sample import Entry
from glassdepth.errors import GlassdepthError
from glassdepth.files.maps import resize_map
from glassdepth.geometry.alignment import invert
from glassdepth.training.recipe import Recipe

Batch = dict[str, Tensor]
Key = tuple[int, int]
"""A sample's index, and the epoch that seeds its augmentation."""

DRAWS = 16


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


class Examples(Dataset[Batch]):
    """Square crops whose colour is still as stored; `augment.photograph` finishes them on the training device."""

    def __init__(self, entries: Sequence[Entry], recipe: Recipe, augment: bool) -> None:
        self.entries, self.recipe, self.augment = entries, recipe, augment

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, key: Key) -> Batch:
        entry, side = self.entries[key[0]], self.recipe.side_px
        rng = np.random.default_rng([self.recipe.seed, zlib.crc32(entry.name.encode(errors="replace")), key[1]])
        sample = entry.load()
        depth_m = sample.depth_m if self.recipe.truth == "depth" else sample.sensor_depth_m
        if depth_m is None:
            raise GlassdepthError(f"{entry.name}: has no sensor depth, which the recipe's `truth` asks for")
        along, flip = rng.random(2) if self.augment else (0.5, 1)

        def crop(values: np.ndarray) -> np.ndarray:
            height, width = values.shape[:2]
            short = min(height, width)
            top, left = round(along * (height - short)), round(along * (width - short))
            square = values[top : top + short, left : left + short]
            return np.ascontiguousarray(square[:, ::-1] if flip < 0.5 else square)

        colour = crop(sample.pixels()).astype(np.float32) / (1 if sample.is_linear else 255)
        shrinks = len(colour) > side
        colour = cv2.resize(colour, (side, side), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
        tom_mask = np.zeros_like(depth_m, bool) if sample.tom_mask is None else sample.tom_mask
        if self.recipe.tom_labels == "reflectance" and sample.dark_mask is not None:
            tom_mask = sample.dark_mask
        example = {
            "colour": colour.transpose(2, 0, 1),
            "is_linear": sample.is_linear,
            "disparity": invert(resize_map(crop(depth_m), (side, side), nearest=True)),
            "tom_mask": resize_map(crop(tom_mask), (side, side), nearest=True),
            "is_labelled": sample.tom_mask is not None,
            "draws": rng.random(DRAWS, np.float32),
        }
        if self.augment and self.recipe.camera_effects:
            example["noise"] = rng.standard_normal((3, side, side), np.float32)
        return {name: torch.tensor(values) for name, values in example.items()}
