"""Any other transformers depth model, called as a whole."""

from typing import Any

from torch import Tensor, nn

from glassdepth.network.base import Network
from glassdepth.network.precision import without_autocast
from glassdepth.network.spec import Inputs, Outputs, Spec


def _keep_in_float32(head: nn.Module) -> None:
    """Under autocast the map would have 8 bits, and a wall's gradient would be rounding noise."""
    forward = head.forward

    def exactly(maps: list[Tensor] | Tensor, *rest: Any) -> Any:
        exact = maps.float() if isinstance(maps, Tensor) else [level.float() for level in maps]
        with without_autocast(exact[0].device.type):
            return forward(exact, *rest)

    head.forward = exactly


class WholeNetwork(Network):
    def __init__(self, depth: Any, spec: Spec) -> None:
        super().__init__(depth, spec)
        if hasattr(depth, "head"):
            _keep_in_float32(depth.head)

    def forward(self, inputs: Inputs[Tensor]) -> Outputs[Tensor]:
        values = self.depth(self.normalised(inputs.pixels)).predicted_depth.float()
        if values.shape[1:] != inputs.pixels.shape[2:]:
            values = nn.functional.interpolate(values[:, None], inputs.pixels.shape[2:], mode="bilinear")[:, 0]
        return Outputs(**self.spec.main_output(values))
