"""From what the user calls a model to its files and its card. Nothing here imports torch."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from glassdepth.errors import GlassdepthError, check_version, naming_errors
from glassdepth.files.atomic import write_json
from glassdepth.files.cache import file_identity
from glassdepth.model.hub import fetch
from glassdepth.model.preprocessing import Preprocessing

FORMAT_VERSION = 2
CARD_FILE = "glassdepth.json"
BUNDLED = "glassdepth-base"
CHECKPOINT_PATTERN = "checkpoint-*"

Variant = Literal["v1", "v2", "v2-metric-indoor", "v2-metric-outdoor"]
Quantity = Literal["disparity", "depth"]
Layout = Literal["head", "transformers", "original", "encoder", "foreign"]

_PUBLISHED_NAMES: dict[str, Variant] = {
    r"depth_anything_vit[sbl]14\.pth": "v1",
    r"depth_anything_v2_vit[sbl]\.pth": "v2",
    r"depth_anything_v2_metric_hypersim_vit[sbl]\.pth": "v2-metric-indoor",
    r"depth_anything_v2_metric_vkitti_vit[sbl]\.pth": "v2-metric-outdoor",
}
# transformers calls every output `predicted_depth`, whichever way up it is.
_METRIC_MODEL_TYPES = {"zoedepth", "glpn", "depth_pro", "prompt_depth_anything", "chmv2"}


@dataclass(frozen=True)
class Card:
    """What the weights themselves do not say."""

    base: str
    """The weights that these descend from."""
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    licence: str | None = None
    encoder: str | None = None
    """Set if the checkpoint holds only a head, for this repository's frozen encoder."""
    encoder_revision: str | None = None
    output_stride: int = 1
    mask_offset: float = 0.0
    """Added to the mask's logits after training."""
    adapter_blocks: int = 0
    recipe: dict[str, Any] | None = None

    def write(self, folder: Path) -> None:
        write_json(folder / CARD_FILE, {"version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> "Card":
        with naming_errors(folder / CARD_FILE):
            fields = json.loads((folder / CARD_FILE).read_bytes())
            check_version(fields.pop("version", None), FORMAT_VERSION, folder / CARD_FILE)
            steps = {
                key: tuple(value) if isinstance(value, list) else value
                for key, value in fields.pop("preprocessing").items()
            }
            return cls(preprocessing=Preprocessing(**steps), **fields)  # type: ignore[arg-type]


@dataclass(frozen=True)
class ModelSource:
    name: str
    path: Path
    layout: Layout
    card: Card
    quantity: Quantity = "disparity"
    variant: Variant | None = None

    def identity(self) -> tuple[object, ...]:
        files = sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]
        return self.variant, *(
            file_identity(path) for path in files if path.suffix in {".json", ".safetensors"} or path == self.path
        )


def newest_checkpoint(run: Path) -> Path | None:
    return max(run.glob(CHECKPOINT_PATTERN), default=None)


def resolve(model: str | Path | None = None, variant: Variant | None = None) -> ModelSource:
    """`model` is the bundled name, a checkpoint or run folder, a transformers folder, a `.pth` file or a hub id."""
    name = str(model or BUNDLED)
    path = Path(__file__).parents[1] / "weights" / BUNDLED if name == BUNDLED else Path(name).expanduser()
    if not path.exists():
        if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) or path.suffix in {".pth", ".pt"} or path.parent.is_dir():
            raise GlassdepthError(f"{name}: no such file or folder, and neither {BUNDLED} nor a hub id like owner/name")
        path = fetch(name, instead="download it another way and pass its folder or .pth file as the model")
        path = next(path.glob("depth_anything*.pth"), path)
    if path.is_file() and path.suffix not in {".safetensors", ".json"}:
        return _original(name, path, variant)
    path = path.parent if path.is_file() else newest_checkpoint(path) or path
    if not (path / "config.json").exists():
        raise GlassdepthError(f"{name}: holds no model (no config.json and no checkpoint of a run)")
    with naming_errors(path / "config.json"):
        config = json.loads((path / "config.json").read_bytes())
        metric = config.get("depth_estimation_type") == "metric" or config["model_type"] in _METRIC_MODEL_TYPES
    quantity: Quantity = "depth" if metric else "disparity"
    if (path / CARD_FILE).exists():
        card = Card.read(path)
        return ModelSource(name, path, "head" if card.encoder else "transformers", card, quantity)
    if config["model_type"] != "depth_anything":
        return ModelSource(
            name, path, "encoder" if config["model_type"] == "dinov2" else "foreign", Card(name), quantity
        )
    settings = path / "preprocessor_config.json"
    with naming_errors(settings):
        steps = (
            Preprocessing.from_transformers(json.loads(settings.read_bytes()))
            if settings.exists()
            else Preprocessing(rule="least_change")
        )
    return ModelSource(name, path, "transformers", Card(name, steps), quantity)


def _original(name: str, path: Path, variant: Variant | None) -> ModelSource:
    variant = variant or next(
        (kind for pattern, kind in _PUBLISHED_NAMES.items() if re.fullmatch(pattern, path.name)), None
    )
    if variant not in get_args(Variant):
        raise GlassdepthError(
            f"{name}: V1, V2 and metric files look alike; say which with --variant {'|'.join(get_args(Variant))}"
        )
    card = Card(name, Preprocessing(original=True))
    return ModelSource(name, path, "original", card, "depth" if "metric" in str(variant) else "disparity", variant)
