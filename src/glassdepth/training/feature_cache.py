"""Encoder features kept on disk. With a frozen encoder, every epoch after the first then costs only the head."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.utils.data import Dataset, default_collate

from glassdepth.errors import naming_errors
from glassdepth.files.atomic import atomic_path
from glassdepth.files.cache import cache_path, file_identity
from glassdepth.model.checkpoint import save_tensors
from glassdepth.model.network import DepthNetwork
from glassdepth.training.augment import photograph
from glassdepth.training.examples import Batch, Examples, Key

_VERSION = 1
_KEPT = ("disparity", "tom_mask", "is_labelled")


class CachedExamples(Dataset[Batch]):
    """Each sample keeps its first epoch's augmentation. Runs that differ only after the encoder share the files."""

    def __init__(self, examples: Examples, network: DepthNetwork, encoder_identity: object) -> None:
        self.examples = examples
        recipe = examples.recipe
        self._random_tone_mapping = examples.augment and recipe.random_tone_mapping
        augmentation = examples.augment and (recipe.seed, recipe.random_tone_mapping, recipe.camera_effects)
        taps = list(network.depth.backbone.config.out_indices)
        settings = (_VERSION, encoder_identity, taps, recipe.size_px, recipe.truth, augmentation)
        self.paths: list[Path] = [
            cache_path("features", settings, entry.name, [*map(file_identity, entry.files)]).with_suffix(".safetensors")
            for entry in examples.entries
        ]

    def __len__(self) -> int:
        return len(self.paths)

    def missing(self) -> list[int]:
        return [index for index, path in enumerate(self.paths) if not path.exists()]

    @torch.no_grad()
    def fill(self, index: int, network: DepthNetwork) -> None:
        example = self.examples[index, 0]
        batch = {name: values.to(network.mean.device) for name, values in default_collate([example]).items()}
        pixels = photograph(batch, self._random_tone_mapping)
        stored = {
            "features": torch.cat(list(network.encode(pixels))).half(),
            "pixels": (pixels[0] * 255).round().byte(),
        }
        with atomic_path(self.paths[index]) as partial:
            save_tensors(stored | {name: example[name] for name in _KEPT}, partial)

    def __getitem__(self, key: Key) -> Batch:
        with naming_errors(self.paths[key[0]]):
            return load_file(self.paths[key[0]])
