"""A run on disk: `run.json`, and a `checkpoint-<step>` folder that is both a model and a place to resume."""

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from glassdepth.checkpoints.source import checkpoints_of
from glassdepth.checkpoints.storing import save_tensors
from glassdepth.datasets.sample import Entry
from glassdepth.errors import GlassdepthError, check_version, naming_errors
from glassdepth.files.atomic import atomic_path, leftovers, write_json
from glassdepth.files.digests import content_digest
from glassdepth.notices import track
from glassdepth.training.recipe import Recipe

FORMAT_VERSION = 2
_RUN_FILE = "run.json"
_OPTIMIZER_FILE = "optimizer.safetensors"
_PROGRESS_FILE = "progress.json"
# These trade memory for time, so a run that ran out of memory may be resumed with other values.
_FREE_TO_CHANGE = {"accumulation", "gradient_checkpointing", "checkpoint_every"}


def describe_data(entries: Sequence[Entry]) -> dict[str, object]:
    """The same for a copy of the data anywhere, and different once a file's content is."""
    names = [entry.name for entry in entries]
    contents = [[*map(content_digest, entry.files)] for entry in track(entries, "Checking the data", len(entries))]
    digests = (hashlib.sha256(json.dumps(values).encode()).hexdigest() for values in (names, contents))
    return {"samples": len(entries), **dict(zip(("names_sha256", "content_sha256"), digests, strict=True))}


def stored_recipe(run: Path, recipe: Recipe, data: dict[str, object]) -> Recipe | None:
    """The recipe as the run in this folder settled it, or None if the folder is free. Any other run is refused."""
    if not (run / _RUN_FILE).exists():
        if any(run.glob("[!.]*")):
            raise GlassdepthError(f"{run}: is not empty and holds no run; choose another --out")
        return None
    with naming_errors(run / _RUN_FILE):
        stored = json.loads((run / _RUN_FILE).read_bytes())
        check_version(stored.get("version"), FORMAT_VERSION, run / _RUN_FILE)
        # What an earlier release did not record cannot be compared.
        earlier = Recipe(**recipe.model_dump() | stored["recipe"])
    recipe = recipe.filled(**earlier.model_dump())
    changed = [key for key, value in recipe if key not in _FREE_TO_CHANGE and getattr(earlier, key) != value]
    if any(data[key] != value for key, value in stored["data"].items()):
        changed.append("data")
    if changed:
        raise GlassdepthError(f"{run}: holds another run (different {', '.join(changed)}); choose another --out")
    return recipe


def begin(run: Path, recipe: Recipe, data: dict[str, object]) -> None:
    write_json(run / _RUN_FILE, {"version": FORMAT_VERSION, "recipe": recipe.model_dump(mode="json"), "data": data})


def _progress_of(checkpoint: Path) -> dict[str, Any]:
    with naming_errors(checkpoint):
        return json.loads((checkpoint / _PROGRESS_FILE).read_bytes())


def _name(step: int) -> str:
    return f"checkpoint-{step:08d}"


def own_checkpoints(run: Path) -> list[Path]:
    """Oldest first, without the copies that a user has made under other names."""
    whole = [path for path in checkpoints_of(run) if (path / _PROGRESS_FILE).exists()]
    return [path for path in whole if path.name == _name(_progress_of(path)["step"])]


def save_checkpoint(
    run: Path, save_model: Callable[[Path], None], optimizer: torch.optim.Optimizer, progress: dict[str, Any]
) -> None:
    """The last checkpoint goes only once the new one is whole. Files that a user has put into it stay."""
    last = own_checkpoints(run)[-1:]
    for stale in leftovers(run):
        shutil.rmtree(stale, ignore_errors=True)
    with atomic_path(run / _name(progress["step"])) as partial:
        save_model(partial)
        moments = optimizer.state_dict()["state"]
        save_tensors(
            {f"{index}.{name}": value for index, state in moments.items() for name, value in state.items()},
            partial / _OPTIMIZER_FILE,
        )
        write_json(partial / _PROGRESS_FILE, progress)
        ours = {path.name for path in partial.iterdir()} | {"config.json", "preprocessor_config.json"}
    for folder in last:
        for name in ours:
            (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()


def restore(checkpoint: Path, optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """Load the optimiser's moments and return the progress that was saved with them."""
    with naming_errors(checkpoint):
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in load_file(checkpoint / _OPTIMIZER_FILE).items():
            index, name = key.split(".")
            # The fused optimiser walks raw memory, so a moment must be laid out as its channels-last parameter is.
            laid_out = torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value.clone()
            moments.setdefault(int(index), {})[name] = laid_out
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    return _progress_of(checkpoint)
