"""Reading batches, beside the training where there are cores to spare."""

import os
from collections.abc import Iterable, Iterator

import torch
from torch.utils.data import DataLoader, Dataset, default_collate

from glassdepth.errors import GlassdepthError, describe
from glassdepth.training.examples import Batch, Key


class _Batches(Dataset[Batch | str]):
    """A fault comes back as its message. The loader would wrap an exception in a worker's traceback."""

    def __init__(self, examples: Dataset[Batch]) -> None:
        self._examples = examples

    def __getitem__(self, keys: list[Key]) -> Batch | str:
        try:
            return default_collate([self._examples[key] for key in keys])
        except (GlassdepthError, OSError, MemoryError) as error:
            return describe(error)


def worker_count(device: torch.device) -> int:
    """On a CPU, loader processes would only take cores from the network."""
    return min(8, os.cpu_count() or 1) if device.type == "cuda" else 0


def read_batches(examples: Dataset[Batch], keys: Iterable[list[Key]], device: torch.device) -> Iterator[Batch]:
    on_gpu, workers = device.type == "cuda", worker_count(device)
    for batch in DataLoader(
        _Batches(examples), None, sampler=keys, num_workers=workers, pin_memory=on_gpu, generator=torch.Generator()
    ):
        if isinstance(batch, str):
            raise GlassdepthError(batch)
        yield {name: values.to(device, non_blocking=on_gpu) for name, values in batch.items()}
