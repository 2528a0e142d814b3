"""Examples kept in the training device's memory, since a fast GPU learns from more frames than its host can unpack."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch.utils.data import Dataset, default_collate

from glassdepth.notices import track
from glassdepth.training.batches import in_order, read_batches
from glassdepth.training.examples import DRAWS, Batch, Examples, Key, truth_at

_HALVED = ("colour", "disparity")


class _Compact(Dataset[Batch]):
    """Edges are learnt at the input's size, and all else at the outputs'."""

    def __init__(self, examples: Examples, stride: int) -> None:
        self._examples, self._stride = examples, stride

    def __getitem__(self, key: Key) -> Batch:
        example = self._examples[key]
        thinned = truth_at(example, example["disparity"].shape[1] // self._stride)
        return example | thinned | {name: example[name].half() for name in _HALVED}


def _mirrored(batch: Batch, chosen: torch.Tensor) -> Batch:
    flipped = {name: maps.flip(-1) for name, maps in batch.items() if maps.ndim > 2}
    if "normals" in flipped:
        flipped["normals"][:, 0].neg_()
    return batch | {
        name: torch.where(chosen.view(-1, *[1] * (maps.ndim - 1)), maps, batch[name]) for name, maps in flipped.items()
    }


class HeldExamples:
    """Whole frames, in steps of one shape each. Every visit has its own flip, exposure and camera effects."""

    def __init__(self, plain: Examples, output_stride: int, device: torch.device) -> None:
        self._frames, self._count = _Compact(plain, output_stride), len(plain)
        self._recipe, self._device = plain.recipe, device
        self._steps_of = lru_cache(maxsize=1)(self._planned)

    @cached_property
    def _by_shape(self) -> dict[torch.Size, list[Batch]]:
        keys = in_order(self._count)
        groups: dict[torch.Size, list[Batch]] = {}
        for batches in track(read_batches(self._frames, keys, self._device), "Loading frames", len(keys)):
            for batch in batches:
                rows = (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
                groups.setdefault(batch["disparity"].shape[1:], []).extend(rows)
        return groups

    def _planned(self, epoch: int, parts: int) -> list[list[Batch]]:
        """Frames of twice the side come in batches a quarter as large. A shape's last batch is topped up."""
        recipe, rng = self._recipe, np.random.default_rng([self._recipe.seed, epoch])
        steps = []
        for shape, frames in self._by_shape.items():
            size = parts * max(1, recipe.batch_size // parts // (4 if min(shape) > recipe.side_px else 1))
            order = np.resize(rng.permutation(len(frames)), (-(-len(frames) // size), size))
            steps += [[frames[index] for index in row] for row in order]
        return [steps[index] for index in rng.permutation(len(steps))]

    def _augmented(self, frames: list[Batch], seed: int) -> Batch:
        batch, device = default_collate(frames), self._device
        random = torch.Generator(device).manual_seed(seed)
        batch = _mirrored(batch, torch.rand(len(frames), generator=random, device=device) < 0.5)
        batch |= {name: batch[name].float() for name in _HALVED}
        batch["draws"] = torch.rand(len(frames), DRAWS, generator=random, device=device)
        if self._recipe.camera_effects:
            batch["noise"] = torch.randn(batch["colour"].shape, generator=random, device=device)
        return batch

    def batches(self, steps: range, process: int, processes: int) -> Iterator[list[Batch]]:
        """This process's share of each step, in `recipe.accumulation` parts."""
        parts = processes * self._recipe.accumulation
        per_epoch = len(self._steps_of(0, parts))
        for step in steps:
            frames = self._steps_of(step // per_epoch, parts)[step % per_epoch]
            for part in range(process, parts, processes):
                yield [self._augmented(frames[part::parts], hash((self._recipe.seed, step, part)) % 2**63)]
