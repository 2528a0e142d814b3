"""Rewrites an encoder's linear layers so that OpenVINO multiplies them in 8-bit integers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.network.depth_anything import StagedNetwork


@torch.library.register_fake("aten::fake_quantize_per_tensor_affine_cachemask")
def _rounded_and_in_range(values: Tensor, *_levels: float) -> tuple[Tensor, Tensor]:
    """PyTorch does not say what shapes this operator gives, and `torch.export` must know."""
    return torch.empty_like(values), torch.empty_like(values, dtype=torch.bool)


def _step(weight: Tensor) -> Tensor:
    """Of each row. Without VNNI, x86 adds neighbouring products in 16 bits, so a pair's sum must fit in 8 bits too."""
    pairs = weight[:, 0::2] + weight[:, 1::2]
    return torch.cat([weight, pairs], 1).abs().amax(1, keepdim=True).clamp(min=1e-8) / 127


class _Int8Linear(nn.Module):
    """Each token is scaled by its own largest value, so no photo can leave a calibrated range."""

    weight: Tensor
    step: Tensor
    bias: Tensor
    gain: Tensor
    offset: Tensor

    def __init__(self, linear: nn.Linear, example: Tensor) -> None:
        super().__init__()
        self.after_gelu = linear.in_features > linear.out_features
        centre, divisor = torch.zeros(linear.in_features), torch.ones(linear.in_features)
        if not self.after_gelu:
            # A few channels are far larger than the rest. Half of that is moved into the weights.
            spread, centre = torch.std_mean(example[0], 0)
            divisor = spread.clamp(min=spread.median() / 4 + 1e-6).sqrt()
        weight = (linear.weight * divisor)[..., None, None]
        step = _step(weight)
        self.register_buffer("weight", (weight / step).round().to(torch.int8))
        self.register_buffer("step", step)
        self.register_buffer("bias", functional.linear(centre, linear.weight, linear.bias))
        self.register_buffer("gain", 1 / divisor)
        self.register_buffer("offset", -centre / divisor)

    def forward(self, tokens: Tensor) -> Tensor:
        if self.after_gelu:
            # GELU never goes below −0.17, so nearly all the levels are spent above zero.
            peak = tokens.amax(-1, keepdim=True).clamp(min=1.5)
            levels = torch.fake_quantize_per_tensor_affine(tokens / peak, 1 / 228, 27, 0, 255)
        else:
            tokens = tokens * self.gain + self.offset
            peak = tokens.abs().amax(-1, keepdim=True) + 1e-6
            levels = torch.fake_quantize_per_tensor_affine(tokens / peak, 1 / 127, 0, -128, 127)
        # On AVX2, OpenVINO's integer matrix product is no faster than its float one, but its convolution is.
        product = functional.conv2d(levels[None].permute(0, 3, 1, 2), self.weight.float() * self.step)
        return product.permute(0, 2, 3, 1)[0] * peak + self.bias


@torch.no_grad()
def quantise_encoder(network: StagedNetwork) -> None:
    encoder = network.encoder
    names = {layer: name for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear)}
    replacements: dict[str, nn.Module] = {}
    for layer in names:
        layer.register_forward_pre_hook(
            lambda linear, inputs: replacements.update({names[linear]: _Int8Linear(linear, inputs[0])})
        )
    network.encode(network.example_inputs())
    for name, replacement in replacements.items():
        encoder.set_submodule(name, replacement)
