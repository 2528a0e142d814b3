"""The repair network's checkpoint: one safetensors file, with its format version in its metadata."""

from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

from glassdepth.checkpoints.source import REPAIR_FILE
from glassdepth.errors import check_version, naming_errors
from glassdepth.network.repair.core import Core

FORMAT_VERSION = 1


def save_repair_core(core: Core, folder: Path) -> None:
    tensors = {key: value.detach().cpu().contiguous() for key, value in core.state_dict().items()}
    folder.mkdir(parents=True, exist_ok=True)
    with naming_errors(folder / REPAIR_FILE):
        save_file(tensors, folder / REPAIR_FILE, {"version": str(FORMAT_VERSION)})


def load_repair_core(folder: Path) -> Core:
    path, core = folder / REPAIR_FILE, Core()
    with naming_errors(path):
        with safe_open(path, "pt") as file:
            check_version(int((file.metadata() or {}).get("version", 0)), FORMAT_VERSION, path)
        core.load_state_dict(load_file(path))
    return core
