"""Encoder features kept on disk. With a frozen encoder, every epoch after the first then costs only the head."""

import hashlib
from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from glassdepth.engines.openvino_encoder import int8_encoder
from glassdepth.files.cache import file_identity
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.heads.common import Merged
from glassdepth.network.spec import Inputs, Outputs
from glassdepth.training.augment import photograph
from glassdepth.training.examples import Batch, Examples, Key, truth_at
from glassdepth.training.quantising import quantised, restored
from glassdepth.training.stored import StoredExamples

_LAYOUT = 3
"""Raise it with any change to what a cached file holds."""


def _encoder_key(network: StagedNetwork) -> object:
    """By the weights themselves, so that the stages of one model share their features whatever they start from."""
    digest = hashlib.sha256()
    for tensor in (network.mean, network.std, *network.encoder.state_dict().values()):
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest(), list(network.encoder.config.out_indices)


class CachedExamples(StoredExamples):
    """Each sample keeps its first epoch's augmentation. Runs that differ only after the encoder share the files."""

    def __init__(self, examples: Examples, network: StagedNetwork) -> None:
        self.examples, self._network = examples, network
        recipe = examples.recipe
        self._random_tone_mapping = examples.augment and recipe.random_tone_mapping
        augmentation = examples.augment and (recipe.seed, recipe.random_tone_mapping, recipe.camera_effects)
        shape = recipe.size_px, recipe.whole_frames, recipe.feature_bits, network.spec.output_stride
        settings = (
            _encoder_key(network),
            shape,
            recipe.truth,
            recipe.tom_labels,
            bool(recipe.scene_weight),
            _LAYOUT,
            augmentation,
        )
        super().__init__(
            "features", [(settings, entry.name, [*map(file_identity, entry.files)]) for entry in examples.entries]
        )

    def __getstate__(self) -> dict[str, object]:
        """A loader's workers only read the files, and must not each be sent the network."""
        return {"examples": self.examples, "paths": self.paths}

    @cached_property
    def _encode(self) -> Callable[[Tensor], Tensor]:
        """Features that are to be rounded anyway need no exact encoder."""
        network = self._network
        if network.device.type == "cpu" and self.examples.recipe.feature_bits < 16:
            return int8_encoder(network, self.examples.recipe.side_px)
        return lambda pixels: torch.cat(list(network.encode(Inputs(pixels))))

    @torch.no_grad()
    def worked_out(self, index: int) -> Batch:
        example, network = self.examples[index, 0], self._network
        batch = {name: values[None].to(network.device) for name, values in example.items()}
        with torch.autocast(network.device.type, enabled=False):
            pixels = photograph(batch, self._random_tone_mapping)
        stored = quantised(self._encode(pixels), self.examples.recipe.feature_bits)
        stored |= truth_at(example, pixels.shape[3] // network.spec.output_stride)
        # Edges are learnt at the input's size.
        return stored | {"disparity": example["disparity"].half(), "pixels": (pixels[0] * 255).round().byte()}

    def filled(self, index: int) -> Batch:
        self.fill(index)
        return self[index, 0]

    @torch.no_grad()
    def answered(self, index: int) -> tuple[Batch, Merged, Outputs[Tensor]]:
        """An example, and what the rest of the network makes of it."""
        frame, network = self.filled(index), self._network
        inputs = Inputs(frame["pixels"][None].to(network.device) / 255)
        merged = network.merge(frame["features"].float().to(network.device).split(1), inputs)
        return frame, merged, network.read_out(merged)

    def __getitem__(self, key: Key) -> Batch:
        stored = restored(self.read(key[0]))
        return stored | {"disparity": stored["disparity"].float()}
