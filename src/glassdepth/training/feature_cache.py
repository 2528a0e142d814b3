"""Encoder features kept on disk. With a frozen encoder, every epoch after the first then costs only the head."""

import hashlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.utils.data import Dataset

from glassdepth.checkpoints.storing import save_tensors
from glassdepth.engines.openvino_encoder import int8_encoder
from glassdepth.errors import naming_errors
from glassdepth.files.atomic import atomic_path
from glassdepth.files.cache import cache_path, file_identity
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.heads.common import Merged
from glassdepth.network.spec import Inputs, Outputs
from glassdepth.training.augment import photograph
from glassdepth.training.examples import Batch, Examples, Key, truth_at
from glassdepth.training.quantising import quantised, restored

_LAYOUT = 2
"""Raise it with any change to what a cached file holds."""


def _encoder_key(network: StagedNetwork) -> object:
    """By the weights themselves, so that the stages of one model share their features whatever they start from."""
    digest = hashlib.sha256()
    for tensor in (network.mean, network.std, *network.encoder.state_dict().values()):
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest(), list(network.encoder.config.out_indices)


class CachedExamples(Dataset[Batch]):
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
        self.paths: list[Path] = [
            cache_path("features", settings, entry.name, [*map(file_identity, entry.files)]).with_suffix(".safetensors")
            for entry in examples.entries
        ]

    def __len__(self) -> int:
        return len(self.paths)

    def missing(self) -> list[int]:
        return [index for index, path in enumerate(self.paths) if not path.exists()]

    @cached_property
    def _encode(self) -> Callable[[Tensor], Tensor]:
        """Features that are to be rounded anyway need no exact encoder."""
        network = self._network
        if network.device.type == "cpu" and self.examples.recipe.feature_bits < 16:
            return int8_encoder(network)
        return lambda pixels: torch.cat(list(network.encode(Inputs(pixels))))

    @torch.no_grad()
    def fill(self, index: int) -> None:
        example, network = self.examples[index, 0], self._network
        batch = {name: values[None].to(network.device) for name, values in example.items()}
        with torch.autocast(network.device.type, enabled=False):
            pixels = photograph(batch, self._random_tone_mapping)
        stored = quantised(self._encode(pixels), self.examples.recipe.feature_bits)
        stored |= truth_at(example, pixels.shape[3] // network.spec.output_stride)
        # Edges are learnt at the input's size.
        stored["disparity"] = example["disparity"]
        with atomic_path(self.paths[index]) as partial:
            save_tensors(stored | {"pixels": (pixels[0] * 255).round().byte()}, partial)

    def filled(self, index: int) -> Batch:
        if not self.paths[index].exists():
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
        with naming_errors(self.paths[key[0]]):
            return restored(load_file(self.paths[key[0]]))
