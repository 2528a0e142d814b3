"""Examples that are worked out once, and kept in the cache as a file each."""

from collections.abc import Iterable

from safetensors.torch import load_file
from torch.utils.data import Dataset

from glassdepth.checkpoints.storing import save_tensors
from glassdepth.errors import naming_errors
from glassdepth.files.atomic import atomic_path
from glassdepth.files.cache import cache_path
from glassdepth.training.examples import Batch


class StoredExamples(Dataset[Batch]):
    def __init__(self, kind: str, keys: Iterable[tuple[object, ...]]) -> None:
        """Each example's key changes whenever its content may."""
        self.paths = [cache_path(kind, *key).with_suffix(".safetensors") for key in keys]

    def __len__(self) -> int:
        return len(self.paths)

    def worked_out(self, index: int) -> Batch:
        raise NotImplementedError

    def missing(self) -> list[int]:
        return [index for index, path in enumerate(self.paths) if not path.exists()]

    def fill(self, index: int) -> None:
        if not self.paths[index].exists():
            with atomic_path(self.paths[index]) as partial:
                save_tensors(self.worked_out(index), partial)

    def read(self, index: int) -> Batch:
        with naming_errors(self.paths[index]):
            return load_file(self.paths[index])
