"""The Muon optimiser (Jordan et al., 2024), beside AdamW for what is not a matrix.

PyTorch's own Muon takes no convolutions and works in bf16, which most CPUs only emulate.
"""

import torch
from torch import Tensor

_MOMENTUM = 0.9


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with every singular value moved near 1, by five Newton–Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def is_matrix(weight: Tensor) -> bool:
    """Biases, norms, depthwise filters and one-channel outputs are not."""
    return weight.ndim > 1 and min(weight.shape[:2]) > 1


class Muon(torch.optim.AdamW):
    """Groups marked `orthogonal` take Muon's steps, scaled to the size of AdamW's so that one rate serves both."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if group.get("orthogonal")):
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                # AdamW looks for a step count in every state that it loads.
                state = self.state[weight] = self.state[weight] or {
                    "step": torch.zeros(()),
                    "exp_avg": torch.zeros_like(weight),
                }
                state["exp_avg"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp(state["exp_avg"], _MOMENTUM).flatten(1))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=0.2 * max(update.shape) ** 0.5 * group["lr"])
                # AdamW passes over what has no gradient.
                weight.grad = None
        super().step(closure)
