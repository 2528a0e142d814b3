"""Training a depth model."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from glassdepth.checkpoints.card import Card
from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.checkpoints.storing import save_network
from glassdepth.datasets.sample import Entry
from glassdepth.engines.cuda_engine import streamline
from glassdepth.network.base import Network
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.training.augment import photograph
from glassdepth.training.batches import in_order, read_batches
from glassdepth.training.examples import Batch, Examples
from glassdepth.training.feature_cache import CachedExamples
from glassdepth.training.objective import Objective
from glassdepth.training.recipe import Recipe
from glassdepth.training.start import first_network, make_optimizer
from glassdepth.training.stored import StoredExamples
from glassdepth.training.teacher import Teacher
from glassdepth.training.validation import validate

_HANDED_DOWN_ON_FRAMES = 400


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
        teacher = None
        if isinstance(self.network, StagedNetwork):
            teacher = Teacher(recipe.teacher, self.network) if recipe.teacher else None
            keeps_positions = not recipe.encoder_rate or recipe.lora_rank or recipe.tuned_blocks
            for network in (self.network if keeps_positions else None, teacher and teacher.network):
                if network and device.type == "cuda":
                    streamline(network.encoder)
        self.objective = Objective(self.network, recipe, teacher).train()
        # Another library's model may build layers that it never calls.
        self.has_unused_weights = not self.network.spec.is_staged

    def examples(self, entries: Sequence[Entry], augment: bool) -> Examples | StoredExamples:
        examples = Examples(entries, self.recipe, augment)
        if self.recipe.cache_features and isinstance(self.network, StagedNetwork):
            return CachedExamples(examples, self.network)
        return examples

    def begin(self, entries: Sequence[Entry]) -> None:
        """Before the first step. A student with no decoder yet takes its teacher's."""
        recipe, teacher = self.recipe, self.objective.teacher
        if teacher and resolve(recipe.start).layout == "encoder":
            some = Examples(entries[:: max(1, len(entries) // _HANDED_DOWN_ON_FRAMES)], recipe, True)
            batches = chain.from_iterable(read_batches(some, in_order(len(some)), self.network.device))
            teacher.hand_down(photograph(batch, recipe.random_tone_mapping) for batch in batches)

    def optimizer(self) -> torch.optim.Optimizer:
        return make_optimizer(self.network, self.recipe)

    def validate(self, batches: Iterable[Batch]) -> tuple[dict[str, float], np.ndarray]:
        return validate(self.objective, batches)

    def save(self, folder: Path) -> None:
        save_network(self.network, self._card, folder)
