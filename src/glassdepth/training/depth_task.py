"""Training a depth model."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np
import torch

from glassdepth.checkpoints.card import Card
from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.checkpoints.storing import save_network
from glassdepth.datasets.sample import Entry
from glassdepth.network.base import Network
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.training.examples import Batch, Examples
from glassdepth.training.feature_cache import CachedExamples
from glassdepth.training.objective import Objective
from glassdepth.training.recipe import Recipe
from glassdepth.training.start import first_network, make_optimizer
from glassdepth.training.stored import StoredExamples
from glassdepth.training.teacher import TaughtExamples, inherit, load_teacher
from glassdepth.training.validation import validate


def _resumed_network(checkpoint: Path) -> tuple[Network, Card]:
    source = resolve(checkpoint)
    network = load_network(source)
    # Loaded tensors are views of their files, which Windows and NFS will not delete while they are mapped.
    for tensor in chain(network.parameters(), network.buffers()):
        tensor.data = tensor.data.clone()
    return network, source.card


class DepthTask:
    def __init__(self, recipe: Recipe, checkpoint: Path | None, device: torch.device) -> None:
        if checkpoint:
            self.network, self._card = _resumed_network(checkpoint)
        else:
            self.network, self._card, recipe = first_network(recipe)
        self.recipe = recipe
        self.network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if recipe.gradient_checkpointing:
            self.network.encoder.gradient_checkpointing_enable({"use_reentrant": False})
        self.objective = Objective(self.network, recipe).train()
        # Another library's model may build layers that it never calls.
        self.has_unused_weights = not self.network.spec.is_staged
        self._teacher = None
        if recipe.teacher and isinstance(self.network, StagedNetwork):
            self._teacher = load_teacher(recipe.teacher, self.network)

    def examples(self, entries: Sequence[Entry], augment: bool) -> Examples | StoredExamples:
        return self._prepared(Examples(entries, self.recipe, augment), math.inf)

    def early_examples(self, entries: Sequence[Entry]) -> Examples | StoredExamples:
        """These frames may be too small for a teacher's own size, so it sees them at the early one."""
        return self._prepared(Examples(entries, self.recipe.early(), True), self.recipe.early_size_px)

    def _prepared(self, examples: Examples, teacher_px: float) -> Examples | StoredExamples:
        if not (self.recipe.cache_features and isinstance(self.network, StagedNetwork)):
            return examples
        cached = CachedExamples(examples, self.network)
        if not self._teacher:
            return cached
        return TaughtExamples(cached, self._teacher, resolve(self.recipe.teacher).identity(), teacher_px)

    def begin(self, training: object) -> None:
        """Before the first step, once the caches are full. A student with no decoder yet takes its teacher's."""
        if self._teacher and resolve(self.recipe.start).layout == "encoder":
            inherit(cast(StagedNetwork, self.network), self._teacher, cast(TaughtExamples, training))

    def optimizer(self) -> torch.optim.Optimizer:
        return make_optimizer(self.network, self.recipe)

    def validate(self, batches: Iterable[Batch]) -> tuple[dict[str, float], np.ndarray]:
        return validate(self.objective, batches)

    def save(self, folder: Path) -> None:
        save_network(self.network, self._card, folder)
