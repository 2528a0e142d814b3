"""What a network is made of, and what goes in and out of it. Nothing here imports torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from glassdepth.choices import Quantity
from glassdepth.network.preprocessing import Preprocessing


class Record[Array]:
    """Named tensors or arrays. Engines pass on whatever a record holds, so they need not know its fields."""

    def named(self) -> dict[str, Array]:
        return {name: values for name, values in vars(self).items() if values is not None}

    def map(self, change: Callable[[Array], Any]) -> Any:
        return type(self)(**{name: change(values) for name, values in self.named().items()})


@dataclass(frozen=True)
class Inputs[Array](Record[Array]):
    pixels: Array
    """B×3×H×W RGB in [0, 1]."""


@dataclass(frozen=True)
class Outputs[Array](Record[Array]):
    """B×h×w maps from a network, h×w from an engine. One of the first two is set; the rest come from `heads/`."""

    disparity: Array | None = None
    depth_m: Array | None = None
    tom_logits: Array | None = None
    focal: Array | None = None
    """One number an image, in lengths of its shorter side. `depth_m` is in proportion to it."""
    sky_logits: Array | None = None
    normals: Array | None = None
    """B×3×h×w."""
    mirror_logits: Array | None = None
    behind_log_ratio: Array | None = None
    confidence_logits: Array | None = None
    edges: Array | None = None
    """B×6×h×w, for `geometry.sharpening`."""
    patch_depth_m: Array | None = None
    """Only in training."""


SCENE_HEADS = ("sky", "metres", "normals", "mirror", "behind", "confidence", "edges")
"""Those that need a reader, in the order in which they run."""


@dataclass(frozen=True)
class EncoderSpec:
    """How the encoder stands to a published one. With no `origin`, the checkpoint holds all of it."""

    origin: str | None = None
    """The hub repository or the folder that has the weights which the checkpoint leaves out."""
    revision: str | None = None
    tuned_blocks: int = 0
    """So many of the last blocks differ from the origin's."""
    lora_rank: int = 0
    lora_blocks: int = 0
    """So many of the last blocks have low-rank adapters."""


@dataclass(frozen=True)
class AdapterSpec:
    blocks: int
    width: int


@dataclass(frozen=True)
class Spec:
    config: dict[str, Any]
    """transformers' own configuration of the encoder, the neck and the depth head."""
    preprocessing: Preprocessing = field(default_factory=Preprocessing)
    quantity: Quantity = "disparity"
    encoder: EncoderSpec = field(default_factory=EncoderSpec)
    adapter: AdapterSpec | None = None
    heads: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The settings of each further head, by the name of its file in `heads/`."""
    output_stride: int = 1
    reader: AdapterSpec | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        steps = {key: tuple(value) if type(value) is list else value for key, value in fields["preprocessing"].items()}
        parts: dict[str, Any] = {
            "preprocessing": Preprocessing(**steps),  # type: ignore[arg-type]
            "encoder": EncoderSpec(**fields["encoder"]),
            **{name: AdapterSpec(**fields[name]) for name in ("adapter", "reader") if fields.get(name)},
        }
        return cls(**fields | parts)

    @property
    def is_staged(self) -> bool:
        """Whether we know its parts, as adapters, heads, cached features and the fast engines all need."""
        return bool(self.config["model_type"] == "depth_anything")

    @property
    def gives_metres(self) -> bool:
        return self.quantity == "depth" or "metres" in self.heads

    @property
    def loads_in_transformers(self) -> bool:
        return not (self.encoder.origin or self.encoder.lora_rank or self.adapter)

    def main_output[Array](self, values: Array) -> dict[str, Array]:
        return {"depth_m" if self.quantity == "depth" else "disparity": values}
