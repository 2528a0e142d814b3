"""The forward and backward passes of one step."""

from collections.abc import Sequence
from contextlib import nullcontext

from accelerate import Accelerator
from torch import Tensor, nn

from glassdepth.training.examples import Batch

Reading = dict[str, Tensor]
"""A step's mean losses and signs of health."""


def _count(batch: Batch) -> int:
    return len(next(iter(batch.values())))


def take_gradients(objective: nn.Module, accelerator: Accelerator, parts: Sequence[Batch]) -> Reading:
    """Every sample counts alike, however large its part."""
    objective.zero_grad()
    reading: Reading = {}
    for batch in parts:
        share = _count(batch) / sum(map(_count, parts))
        with nullcontext() if batch is parts[-1] else accelerator.no_sync(objective):
            outcome = objective(batch)
            losses = {f"loss/{name}": loss.mean() for name, loss in outcome.losses.items()}
            accelerator.backward(sum(losses.values()) * share)
        # A scale-invariant loss does not see the output shrink to nothing, so that is watched apart.
        disparity = outcome.disparity.detach()
        health = {"output/spread": disparity.std((1, 2)).mean(), "output/zero_share": (disparity == 0).float().mean()}
        reading = {name: reading.get(name, 0) + share * value.detach() for name, value in (losses | health).items()}
    return reading
