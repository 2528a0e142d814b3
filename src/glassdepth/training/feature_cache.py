"""Encoder features kept on disk. With a frozen encoder, every epoch after the first then costs only the head."""

import hashlib
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.utils.data import Dataset

from glassdepth.checkpoints.storing import save_tensors
from glassdepth.errors import naming_errors
from glassdepth.files.atomic import atomic_path
from glassdepth.files.cache import cache_path, file_identity
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.spec import Inputs
from glassdepth.training.augment import photograph
from glassdepth.training.examples import Batch, Examples, Key, truth_at
from glassdepth.training.quantising import quantised, restored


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

    @torch.no_grad()
    def fill(self, index: int) -> None:
        example, network = self.examples[index, 0], self._network
        batch = {name: values[None].to(network.device) for name, values in example.items()}
        pixels = photograph(batch, self._random_tone_mapping)
        stored = quantised(torch.cat(list(network.encode(Inputs(pixels)))), self.examples.recipe.feature_bits)
        stored |= truth_at(example, pixels.shape[3] // network.spec.output_stride)
        with atomic_path(self.paths[index]) as partial:
            save_tensors(stored | {"pixels": (pixels[0] * 255).round().byte()}, partial)

    def __getitem__(self, key: Key) -> Batch:
        with naming_errors(self.paths[key[0]]):
            return restored(load_file(self.paths[key[0]]))
