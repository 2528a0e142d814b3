"""The forward and backward passes of one step."""

from collections.abc import Sequence
from contextlib import nullcontext

from accelerate import Accelerator
from torch import Tensor, nn

from glassdepth.training.examples import Batch

Readings = list[dict[str, Tensor]]
"""Losses and signs of health, for each part of a step."""


def take_gradients(objective: nn.Module, accelerator: Accelerator, parts: Sequence[Batch]) -> Readings:
    objective.zero_grad()
    readings = []
    for batch in parts:
        with nullcontext() if batch is parts[-1] else accelerator.no_sync(objective):
            outcome = objective(batch)
            losses = {f"loss/{name}": loss.mean() for name, loss in outcome.losses.items()}
            accelerator.backward(sum(losses.values()) / len(parts))
        # A scale-invariant loss does not see the output shrink to nothing, so that is watched apart.
        disparity = outcome.disparity.detach()
        health = {"output/spread": disparity.std((1, 2)).mean(), "output/zero_share": (disparity == 0).float().mean()}
        readings.append({name: value.detach() for name, value in (losses | health).items()})
    return readings
