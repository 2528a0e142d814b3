"""The Muon optimiser (Jordan et al., 2024), beside AdamW for what is not a matrix.

PyTorch's own Muon takes no convolutions and works in bf16, which most CPUs only emulate.
"""

from typing import cast

import torch
from torch import Tensor

_MOMENTUM = 0.9


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each of N×rows×columns with every singular value moved near 1, by five Newton–Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), matrices, beta=3.4445)
    return matrices


def is_matrix(weight: Tensor) -> bool:
    """Biases, norms, depthwise filters and one-channel outputs are not."""
    return weight.ndim > 1 and min(weight.shape[:2]) > 1


class Muon(torch.optim.AdamW):
    """Groups marked `orthogonal` take Muon's steps, scaled to the size of AdamW's so that one rate serves both."""

    def _move(self, weights: list[Tensor], rate: float, decay: float) -> None:
        """Weights of one shape move together, since a GPU takes longer to be given such small work than to do it."""
        for weight in weights:
            # AdamW looks for a step count in every state that it loads.
            self.state[weight] = self.state[weight] or {"step": torch.zeros(()), "exp_avg": torch.zeros_like(weight)}
        means = [self.state[weight]["exp_avg"] for weight in weights]
        gradients = [cast(Tensor, weight.grad) for weight in weights]
        torch._foreach_lerp_(means, gradients, 1 - _MOMENTUM)
        updates = orthogonalised(torch.stack(gradients).lerp(torch.stack(means), _MOMENTUM).flatten(2))
        size = 0.2 * max(updates.shape[1:]) ** 0.5 * rate
        torch._foreach_mul_(weights, 1 - rate * decay)
        torch._foreach_sub_(weights, updates.float().reshape(-1, *weights[0].shape).unbind(), alpha=size)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if group.get("orthogonal")):
            alike: dict[torch.Size, list[Tensor]] = {}
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                alike.setdefault(weight.shape, []).append(weight)
            for weights in alike.values():
                self._move(weights, group["lr"], group["weight_decay"])
            # AdamW passes over what has no gradient.
            for weight in group["params"]:
                weight.grad = None
        super().step(closure)
