"""Reading batches, beside the training where there are cores to spare."""

import os
from collections.abc import Iterable, Iterator

import torch
from torch.utils.data import DataLoader, Dataset, default_collate

from glassdepth.errors import GlassdepthError, describe
from glassdepth.training.examples import Batch, Key


class _Batches(Dataset[list[Batch] | str]):
    """A fault comes back as its message. The loader would wrap an exception in a worker's traceback."""

    def __init__(self, examples: Dataset[Batch]) -> None:
        self._examples = examples

    def __getitem__(self, keys: list[Key]) -> list[Batch] | str:
        alike: dict[tuple[torch.Size, ...], list[Batch]] = {}
        try:
            for example in (self._examples[key] for key in keys):
                alike.setdefault(tuple(values.shape for values in example.values()), []).append(example)
            return [*map(default_collate, alike.values())]
        except (GlassdepthError, OSError, MemoryError) as error:
            return describe(error)


def worker_count(device: torch.device) -> int:
    """On a CPU, loader processes would only take cores from the network."""
    return min(8, os.process_cpu_count() or 1) if device.type == "cuda" else 0


def read_batches(examples: Dataset[Batch], keys: Iterable[list[Key]], device: torch.device) -> Iterator[list[Batch]]:
    """For each list of keys, a batch for each shape among its examples."""
    on_gpu, workers = device.type == "cuda", worker_count(device)
    for batches in DataLoader(
        _Batches(examples), None, sampler=keys, num_workers=workers, pin_memory=on_gpu, generator=torch.Generator()
    ):
        if isinstance(batches, str):
            raise GlassdepthError(batches)
        yield [{name: values.to(device, non_blocking=on_gpu) for name, values in batch.items()} for batch in batches]
