"""transformers' Depth Anything in three stages, with our adapter around its neck and our heads on it."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from torch import Tensor, nn

from glassdepth.network.adapter import Adapter
from glassdepth.network.base import Network
from glassdepth.network.heads.common import Merged, Sizes
from glassdepth.network.precision import without_autocast
from glassdepth.network.preprocessing import PATCH_PX
from glassdepth.network.reader import Reader
from glassdepth.network.spec import AdapterSpec, Inputs, Outputs, Spec


class StagedNetwork(Network):
    """Its stages can run apart: at other precisions, or from cached features."""

    def __init__(self, depth: Any, spec: Spec) -> None:
        super().__init__(depth, spec)
        self.adapter = None
        if spec.adapter:
            encoder_width, neck_width = depth.config.backbone_config.hidden_size, depth.config.fusion_hidden_size
            self.adapter = Adapter(encoder_width, spec.adapter.width, spec.adapter.blocks, neck_width)
        self.heads = nn.ModuleDict()
        self.set_reader(spec.reader)
        self.set_heads(spec.heads)

    @property
    def _cells(self) -> int:
        """Of the neck's features, to the side of a patch."""
        return int(2 * self.depth.config.reassemble_factors[0])

    def set_reader(self, wanted: AdapterSpec | None) -> None:
        """An untrained one."""
        encoder_width, neck_width = self.encoder.config.hidden_size, self.depth.config.fusion_hidden_size
        self.reader = Reader(encoder_width, wanted, neck_width, self._cells) if wanted else None
        self.spec = replace(self.spec, reader=wanted)

    def set_heads(self, wanted: dict[str, dict[str, Any]]) -> None:
        """A head that is there already keeps its weights under the new settings."""
        before, self.heads = self.heads, nn.ModuleDict()
        patch_channels = self.spec.reader.width if self.spec.reader else 0
        sizes = Sizes(self.depth.config.fusion_hidden_size, patch_channels, PATCH_PX // self.spec.output_stride)
        for name, settings in wanted.items():
            head = import_module(f"glassdepth.network.heads.{name}").Head
            self.heads[name] = head(sizes, **settings)
            if name in before:
                self.heads[name].load_state_dict(before[name].state_dict())
        self.spec = replace(self.spec, heads=wanted)

    def halve(self) -> None:
        """Run in float16, but for the last layer of each head: its 11 bits would band the map."""
        for head in (self.depth.head, *self.heads.values()):
            for layer in [layer for layer in head.modules() if isinstance(layer, nn.Conv2d | nn.Linear)][:-1]:
                layer.half()
        for part in filter(None, [self.encoder, self.depth.neck, self.adapter, self.reader]):
            part.half()

    def encode(self, inputs: Inputs[Tensor]) -> Sequence[Tensor]:
        """Four B×tokens×channels feature maps."""
        return self.encoder(self.normalised(inputs.pixels)).feature_maps

    def merge(self, features: Sequence[Tensor], inputs: Inputs[Tensor]) -> Merged:
        grid = inputs.pixels.shape[2] // PATCH_PX, inputs.pixels.shape[3] // PATCH_PX
        if self.adapter is None:
            neck = self.depth.neck(list(features), *grid)[-1]
        else:
            neck = self.depth.neck([self.adapter.mix(features, *grid)] * len(features), *grid)[-1]
            neck = self.adapter.sharpen(neck, self.normalised(inputs.pixels))
        if self.reader is None:
            return Merged(neck)
        size = [2 * side // self.spec.output_stride for side in inputs.pixels.shape[2:]]
        patches, detail = self.reader(features, neck)
        return Merged(neck, patches, detail, nn.functional.interpolate(inputs.pixels, size))

    def read_out(self, merged: Merged) -> Outputs[Tensor]:
        """The depth head's own forward would fix its output size when traced, so its layers are called here."""
        head = self.depth.head
        merged = merged.map(lambda values: values.to(head.conv1.weight.dtype))
        size = [side // self._cells * (PATCH_PX // self.spec.output_stride) for side in merged.features.shape[2:]]
        # Only the encoder and the neck can afford bf16.
        with without_autocast(merged.features.device.type):
            hidden = nn.functional.interpolate(head.conv1(merged.features), size, mode="bilinear", align_corners=True)
            values = head.activation2(head.conv3(head.activation1(head.conv2(hidden)).float()))[:, 0] * head.max_depth
            outputs = self.spec.main_output(values)
            for other in self.heads.values():
                outputs |= other(merged, outputs)
        return Outputs(**outputs)

    def trunk(self, inputs: Inputs[Tensor]) -> Merged:
        return self.merge(self.encode(inputs), inputs)

    def forward(self, inputs: Inputs[Tensor]) -> Outputs[Tensor]:
        return self.read_out(self.trunk(inputs))
