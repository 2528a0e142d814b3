"""Everything that decides what a run learns, checked before the first step."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from glassdepth.choices import Variant
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.text import check_keys, read_text
from glassdepth.method.guidance import GuidanceForm
from glassdepth.method.ssi import SsiForm
from glassdepth.network.preprocessing import PATCH_PX

RECIPE_FOLDER = Path(__file__).with_name("recipes")
_FOLLOW_THE_START = ("size_px", "mask_weight", "mask_offset", "scene_weight")


class Recipe(BaseModel):
    """docs/training.md explains each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    start: str
    learns: Literal["depth", "repair"] = "depth"
    teacher: str | None = None
    variant: Variant | None = None
    taps: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] | None = None
    head_width: int = Field(64, ge=2)
    adapter_blocks: NonNegativeInt = 0

    size_px: int | None = Field(None, ge=2 * PATCH_PX)
    whole_frames: bool = False
    truth: Literal["depth", "sensor"] = "depth"
    tom_labels: Literal["best", "reflectance"] = "best"
    random_tone_mapping: bool = True
    camera_effects: bool = False
    cache_features: bool = False
    feature_bits: Literal[16, 8, 4] = 16
    feature_dropout: float = Field(0.0, ge=0, lt=1)

    ssi: SsiForm = "trimmed"
    gradient_weight: NonNegativeFloat = 0.5
    relative_weight: NonNegativeFloat = 0.0
    guidance: GuidanceForm | Literal["none"] = "floored"
    guidance_weight: NonNegativeFloat = 1.0
    mask_weight: NonNegativeFloat | None = None
    mask_offset: float | None = None
    scene_weight: NonNegativeFloat | None = None

    epochs: PositiveFloat = 5
    steps: PositiveInt | None = None
    early_share: float = Field(0.0, ge=0, lt=1)
    early_size_px: int = Field(224, ge=2 * PATCH_PX, multiple_of=PATCH_PX)
    batch_size: PositiveInt = 4
    accumulation: PositiveInt = 1
    optimizer: Literal["adamw", "muon"] = "adamw"
    encoder_rate: NonNegativeFloat = 5e-6
    tuned_blocks: NonNegativeInt = 0
    lora_rank: NonNegativeInt = 0
    head_rate: PositiveFloat = 5e-5
    frozen_trunk: bool = False
    weight_decay: NonNegativeFloat = 0.01
    warmup_steps: NonNegativeInt = 100
    clip_norm: PositiveFloat = 1.0
    precision: Literal["auto", "no", "bf16", "fp16"] = "auto"
    gradient_checkpointing: bool = False

    validation_share: float = Field(0.02, ge=0, lt=1)
    validation_frames: PositiveInt = 200
    checkpoint_every: PositiveInt = 1000
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.cache_features and self.encoder_rate:
            raise ValueError("cache_features needs a frozen encoder: set encoder_rate = 0")
        if (self.tuned_blocks or self.lora_rank) and not self.encoder_rate:
            raise ValueError("tuned_blocks and lora_rank need an encoder_rate above 0")
        if self.batch_size % self.accumulation:
            raise ValueError("batch_size is the whole batch of a step, so accumulation must divide it")
        if self.frozen_trunk and (self.encoder_rate or self.scene_weight == 0):
            raise ValueError("frozen_trunk trains only the scene's heads: set encoder_rate = 0 and a scene_weight")
        if self.teacher and not self.cache_features:
            raise ValueError("a teacher needs cache_features")
        if self.early_share and self.learns != "depth":
            raise ValueError("only a depth model takes an early_share")
        return self

    @field_validator("feature_bits", mode="before")
    @classmethod
    def _as_number(cls, value: object) -> object:
        """`--set` gives text."""
        return int(value) if isinstance(value, str) and value.isdigit() else value

    def filled(self, **values: Any) -> Self:
        """With these in place of the fields that follow the start, where they are unset."""
        return self.model_copy(update={key: values[key] for key in _FOLLOW_THE_START if getattr(self, key) is None})

    def early(self) -> Self:
        """As it holds in the early steps. Another seed shows each sample in another light than the later ones will."""
        return self.model_copy(update={"size_px": min(self.early_size_px, self.side_px), "seed": self.seed + 1})

    @property
    def side_px(self) -> int:
        """`size_px`, once a start has filled it in."""
        assert self.size_px is not None
        return self.size_px


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPE_FOLDER.glob("*.toml"))


def _read_fields(name: str, beside: Path = Path(), chain: tuple[Path, ...] = ()) -> dict[str, Any]:
    path = RECIPE_FOLDER / f"{name}.toml" if name in recipe_names() else beside / name
    if not path.is_file():
        raise GlassdepthError(f"{name}: no such recipe file; the built-in recipes are {', '.join(recipe_names())}")
    with naming_errors(path):
        if path.resolve() in chain:
            raise GlassdepthError("extends itself")
        fields = tomllib.loads(read_text(path))
        check_keys(fields, ["extends", *Recipe.model_fields])
        parent = fields.pop("extends", None)
        return (_read_fields(parent, path.parent, (*chain, path.resolve())) if parent else {}) | fields


def load_recipe(name: str, overrides: Sequence[str] = ()) -> Recipe:
    """A built-in recipe or a TOML file, with `key=value` overrides."""
    fields = _read_fields(name)
    for override in overrides:
        key, _, value = (part.strip() for part in override.partition("="))
        check_keys([key], Recipe.model_fields)
        fields[key] = value.strip("[]").split(",") if key == "taps" else value
    try:
        return Recipe(**fields)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'recipe'}: {fault['msg']}" for fault in error.errors())
        raise GlassdepthError(f"{name}: {'; '.join(faults)}") from error
