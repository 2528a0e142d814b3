"""`glassdepth.json`: a checkpoint's spec, and where its weights came from."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from glassdepth.choices import Quantity
from glassdepth.errors import check_version, naming_errors
from glassdepth.files.atomic import write_json
from glassdepth.network.spec import Spec

FORMAT_VERSION = 3
CARD_FILE = "glassdepth.json"


@dataclass(frozen=True)
class Card:
    base: str
    """The weights that these descend from."""
    licence: str | None = None
    recipe: dict[str, Any] | None = None


def head_file(name: str) -> str:
    return f"{name}_head.safetensors"


def write_card(folder: Path, card: Card, spec: Spec) -> None:
    write_json(folder / CARD_FILE, {"version": FORMAT_VERSION, **asdict(card), "spec": asdict(spec)})


def read_card(folder: Path) -> tuple[Card, Spec]:
    with naming_errors(folder / CARD_FILE):
        fields = json.loads((folder / CARD_FILE).read_bytes())
        check_version(fields.get("version"), FORMAT_VERSION, folder / CARD_FILE)
        spec = fields["spec"] if fields["version"] >= 3 else _gathered_spec(folder, fields)
        return Card(fields["base"], fields["licence"], fields["recipe"]), Spec.from_json(spec)


def depth_anything_quantity(config: dict[str, Any]) -> Quantity:
    return "depth" if config.get("depth_estimation_type") == "metric" else "disparity"


def _gathered_spec(folder: Path, fields: dict[str, Any]) -> dict[str, Any]:
    """Versions 1 and 2 spread the spec over the card, `config.json` and which files exist."""
    config, steps = json.loads((folder / "config.json").read_bytes()), fields["preprocessing"]
    blocks, has_mask = fields.get("adapter_blocks"), (folder / head_file("mask")).exists()
    return {
        "config": config,
        "preprocessing": steps | {"enlarge": "corners" if steps["original"] else "cubic"},
        "quantity": depth_anything_quantity(config),
        "encoder": {"origin": fields["encoder"], "revision": fields["encoder_revision"]},
        "adapter": {"blocks": blocks, "width": config["reassemble_hidden_size"]} if blocks else None,
        "heads": {"mask": {"offset": fields.get("mask_offset", 0.0)}} if has_mask else {},
        "output_stride": fields["output_stride"],
    }
