"""A run on disk: `run.json`, and a `checkpoint-<step>` folder that is both a model and a place to resume."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from glassdepth.datasets.sample import Entry
from glassdepth.errors import GlassdepthError, check_version, naming_errors
from glassdepth.files.atomic import atomic_path, write_json
from glassdepth.model.checkpoint import save_network, save_tensors
from glassdepth.model.network import DepthNetwork
from glassdepth.model.source import CHECKPOINT_PATTERN
from glassdepth.training.recipe import Recipe

FORMAT_VERSION = 1
_RUN_FILE = "run.json"
_OPTIMIZER_FILE = "optimizer.safetensors"
_PROGRESS_FILE = "progress.json"
# These trade memory for time, so a run that ran out of memory may be resumed with other values.
_FREE_TO_CHANGE = {"accumulation", "gradient_checkpointing", "checkpoint_every"}


def claim(run: Path, recipe: Recipe, entries: Sequence[Entry]) -> None:
    """Start a run in an empty folder, or make sure that the one there is this very run."""
    names = hashlib.sha256(json.dumps([entry.name for entry in entries]).encode()).hexdigest()
    data = {"samples": len(entries), "names_sha256": names}
    if not (run / _RUN_FILE).exists():
        if any(run.glob("[!.]*")):
            raise GlassdepthError(f"{run}: is not empty and holds no run; choose another --out")
        write_json(run / _RUN_FILE, {"version": FORMAT_VERSION, "recipe": recipe.model_dump(mode="json"), "data": data})
        return
    with naming_errors(run / _RUN_FILE):
        stored = json.loads((run / _RUN_FILE).read_bytes())
        check_version(stored.get("version"), FORMAT_VERSION, run / _RUN_FILE)
        earlier = Recipe(**stored["recipe"])
    changed = [key for key, value in recipe if key not in _FREE_TO_CHANGE and getattr(earlier, key) != value]
    if stored["data"] != data:
        changed.append("data")
    if changed:
        raise GlassdepthError(f"{run}: holds another run (different {', '.join(changed)}); choose another --out")


def save_checkpoint(
    run: Path, network: DepthNetwork, optimizer: torch.optim.Optimizer, progress: dict[str, Any]
) -> None:
    """Older checkpoints go only once the new one is whole."""
    folder = run / f"checkpoint-{progress['step']:08d}"
    with atomic_path(folder) as partial:
        save_network(network, partial)
        moments = optimizer.state_dict()["state"]
        save_tensors(
            {f"{index}.{name}": value for index, state in moments.items() for name, value in state.items()},
            partial / _OPTIMIZER_FILE,
        )
        write_json(partial / _PROGRESS_FILE, progress)
    for stale in {*run.glob(CHECKPOINT_PATTERN), *run.glob(".partial-*/")} - {folder}:
        shutil.rmtree(stale)


def restore(checkpoint: Path, optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    """Load the optimiser's moments and return the progress that was saved with them."""
    with naming_errors(checkpoint):
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in load_file(checkpoint / _OPTIMIZER_FILE).items():
            index, name = key.split(".")
            # The fused optimiser walks raw memory, so a moment must be laid out as its channels-last parameter is.
            laid_out = torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
            moments.setdefault(int(index), {})[name] = laid_out
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return json.loads((checkpoint / _PROGRESS_FILE).read_bytes())
