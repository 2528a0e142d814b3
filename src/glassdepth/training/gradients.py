"""The forward and backward passes of one step."""

from collections.abc import Sequence
from contextlib import nullcontext

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from glassdepth.model.cuda_graph import Inputs, Recording
from glassdepth.training.examples import Batch

Readings = list[dict[str, Tensor]]
"""Losses and signs of health, for each part of a step."""


class Gradients:
    """Gives each weight its gradient. On a single GPU the passes are one CUDA graph, if they are `repeatable`."""

    def __init__(self, objective: nn.Module, accelerator: Accelerator, repeatable: bool) -> None:
        self._objective, self._accelerator = objective, accelerator
        self._weights = [weight for weight in objective.parameters() if weight.requires_grad]
        self._recordable = repeatable and accelerator.device.type == "cuda" and accelerator.num_processes == 1
        self._recording: Recording[tuple[Readings, list[Tensor | None]]] | None = None

    def __call__(self, parts: Sequence[Batch], seed: int) -> Readings:
        inputs = {(part, name): values for part, batch in enumerate(parts) for name, values in batch.items()}
        if self._recordable and self._recording is None:
            self._recording = Recording(self._passes, inputs)
        torch.manual_seed(seed)
        readings, gradients = (self._recording or self._passes)(inputs)
        for weight, gradient in zip(self._weights, gradients, strict=True):
            weight.grad = gradient
        return [{name: value.clone() for name, value in reading.items()} for reading in readings]

    def _passes(self, inputs: Inputs) -> tuple[Readings, list[Tensor | None]]:
        self._objective.zero_grad()
        count, readings = len({part for part, _ in inputs}), []
        for part in range(count):
            with nullcontext() if part == count - 1 else self._accelerator.no_sync(self._objective):
                outcome = self._objective({name: values for (of, name), values in inputs.items() if of == part})
                losses = {f"loss/{name}": loss.mean() for name, loss in outcome.losses.items()}
                self._accelerator.backward(sum(losses.values()) / count)
            # A scale-invariant loss does not see the output shrink to nothing, so that is watched apart.
            disparity = outcome.disparity.detach()
            health = {
                "output/spread": disparity.std((1, 2)).mean(),
                "output/zero_share": (disparity == 0).float().mean(),
            }
            readings.append({name: value.detach() for name, value in (losses | health).items()})
        return readings, [weight.grad for weight in self._weights]
