"""What all networks share."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from glassdepth.files.photos import read_photo
from glassdepth.network.spec import Inputs, Outputs, Spec

EXAMPLE_PHOTO = Path(__file__).parents[1] / "examples" / "bathroom.jpg"
# DPT and Depth Anything build these but never call them. Some published files leave them out.
UNUSED_WEIGHTS = ("mask_token", "fusion_stage.layers.0.residual_layer1.")


class Network(nn.Module):
    """A transformers depth model, `depth`, with normalisation before it."""

    mean: Tensor
    std: Tensor

    def __init__(self, depth: Any, spec: Spec) -> None:
        super().__init__()
        self.depth, self.spec = depth, spec
        for name, values in (("mean", spec.preprocessing.mean), ("std", spec.preprocessing.std)):
            self.register_buffer(name, torch.tensor(values)[:, None, None], persistent=False)

    @property
    def device(self) -> torch.device:
        return self.mean.device

    @property
    def encoder(self) -> Any:
        return getattr(self.depth, "backbone", None) or self.depth.base_model

    def normalised(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.std

    def example_inputs(self) -> Inputs[Tensor]:
        """One of our renders, to measure the ranges of features on."""
        photo = read_photo(EXAMPLE_PHOTO)
        return Inputs(torch.from_numpy(self.spec.preprocessing.prepare(photo.pixels, photo.size))[None])

    def forward(self, inputs: Inputs[Tensor]) -> Outputs[Tensor]:
        raise NotImplementedError


class Positional(nn.Module):
    """Tracers know only tuples of tensors. This takes the fields of `example` in order, and gives `names` in order."""

    def __init__(self, network: nn.Module, method: Any, example: Any) -> None:
        super().__init__()
        self.network, self._method, self._example = network, method, example
        self.names = list(method(example).named())

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        record = type(self._example)(**dict(zip(self._example.named(), tensors, strict=True)))
        return tuple(self._method(record).named().values())
