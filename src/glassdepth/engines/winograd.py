"""3×3 convolutions by Winograd's algorithm, which takes a fifth of the multiplications. For float32 on a CPU."""

import torch
from torch import Tensor, nn

# Below this width the algorithm's transforms cost more than they save.
_FEWEST_CHANNELS = 64


class _WinogradConv(nn.Module):
    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = conv.weight, conv.bias

    def forward(self, maps: Tensor) -> Tensor:
        # PyTorch ships NNPACK's implementation, but by itself chooses it only where oneDNN is missing.
        return torch._nnpack_spatial_convolution(maps.contiguous(), self.weight, self.bias, (1, 1))


def use_winograd(network: nn.Module) -> None:
    """Replace the convolutions that gain from it."""
    for name, layer in list(network.named_modules()):
        if (
            isinstance(layer, nn.Conv2d)
            and (layer.kernel_size, layer.stride, layer.padding) == ((3, 3), (1, 1), (1, 1))
            and min(layer.in_channels, layer.out_channels) >= _FEWEST_CHANNELS
        ):
            network.set_submodule(name, _WinogradConv(layer))
