"""From what the user calls a model to its files and its spec. Nothing here imports torch."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from glassdepth.checkpoints.card import CARD_FILE, Card, depth_anything_quantity, read_card
from glassdepth.checkpoints.hub import LICENCES, encoder_identity, fetch
from glassdepth.checkpoints.variants import file_variant, is_metric
from glassdepth.choices import Quantity, Variant
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.cache import folder_identity
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Spec

BUNDLED = ("glassdepth-base", "glassdepth-small")
REPAIR_FILE = "repair.safetensors"
_WEIGHTS = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class ModelSource:
    name: str
    path: Path
    card: Card
    spec: Spec
    variant: Variant | None = None
    layout: Literal["folder", "original", "encoder"] = "folder"

    @property
    def is_bundled(self) -> bool:
        return self.name in BUNDLED

    @property
    def is_on_the_hub(self) -> bool:
        return not (self.is_bundled or Path(self.name).expanduser().exists())

    def identity(self) -> tuple[object, ...]:
        """Changes whenever the network's output may."""
        return self.spec, self.variant, folder_identity(self.path), encoder_identity(self.spec.encoder)


def checkpoints_of(run: Path) -> list[Path]:
    """Oldest first. A user's `checkpoint-best` is not among them."""
    numbered = [path for path in run.glob("checkpoint-*") if re.fullmatch(r"checkpoint-\d+", path.name)]
    return sorted(numbered, key=lambda path: int(path.name.removeprefix("checkpoint-")))


def newest_checkpoint(run: Path) -> Path | None:
    return next(reversed(checkpoints_of(run)), None)


def resolve(model: str | Path | None = None, variant: Variant | None = None) -> ModelSource:
    """`model` is a bundled name, a checkpoint or run folder, a transformers folder, a `.pth` file or a hub id."""
    if variant not in (None, *get_args(Variant)):
        raise GlassdepthError(f"there is no variant {variant!r}; choose from {', '.join(get_args(Variant))}")
    name = str(model or BUNDLED[0])
    path = _WEIGHTS / name if name in BUNDLED else Path(name).expanduser()
    if not path.exists():
        if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or path.suffix in {".pth", ".pt"} or path.parent.is_dir():
            raise GlassdepthError(
                f"{name}: no such file or folder, and not {', '.join(BUNDLED)} or a hub id like owner/name"
            )
        path = fetch(name, instead="download it another way and pass its folder or .pth file as the model")
        path = next(path.glob("depth_anything*.pth"), path)
    with naming_errors(name):
        if path.is_file() and path.suffix not in {".safetensors", ".json"}:
            return _original(name, path, file_variant(path.name, variant))
        path = path.parent if path.is_file() else newest_checkpoint(path) or path
        if not (path / CARD_FILE).exists():
            return _transformers_folder(name, path, variant)
    return ModelSource(name, path, *read_card(path))


def resolve_repairer(run: str | Path | None = None) -> Path:
    """The folder that holds a repair network: the bundled one, or a run's newest."""
    path = Path(run).expanduser() if run else _WEIGHTS / "repair"
    path = newest_checkpoint(path) or path
    if not (path / REPAIR_FILE).is_file():
        raise GlassdepthError(f"{path}: holds no repair network (no {REPAIR_FILE})")
    return path


def _original(name: str, path: Path, variant: Variant) -> ModelSource:
    """The rest of the configuration follows from the tensors, once they are read."""
    steps = Preprocessing(original=True, enlarge="bilinear" if variant == "v1" else "corners")
    spec = Spec({"model_type": "depth_anything"}, steps, "depth" if "metric" in variant else "disparity")
    return ModelSource(name, path, Card(name), spec, variant, "original")


def _transformers_folder(name: str, path: Path, variant: Variant | None) -> ModelSource:
    if not (path / "config.json").exists():
        raise GlassdepthError("holds no model (no config.json and no checkpoint of a run)")
    with naming_errors("config.json"):
        config = json.loads((path / "config.json").read_bytes())
        kind = config["model_type"]
    card = Card(name, LICENCES.get(name))
    if kind == "dinov2":
        return ModelSource(name, path, card, Spec(config), layout="encoder")
    steps = Preprocessing(rule="least_change")
    if (settings := path / "preprocessor_config.json").exists():
        with naming_errors(settings.name):
            steps = Preprocessing.from_transformers(json.loads(settings.read_bytes()))
    if kind == "depth_anything":
        return ModelSource(name, path, card, Spec(config, steps, depth_anything_quantity(config)))
    quantity: Quantity = "depth" if is_metric(config, variant) else "disparity"
    return ModelSource(name, path, card, Spec(config, steps, quantity), variant)
