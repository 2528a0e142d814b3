"""Which kind of place each scene is. The weights are in `mixture.toml`, and each kind is a module of `kinds`."""

import tomllib
from collections.abc import Mapping
from importlib import import_module
from importlib.resources import files

from glassdepth.scenes.assets import Assets
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot, Stage

WEIGHTS: dict[str, float] = tomllib.loads(files("glassdepth.scenes").joinpath("mixture.toml").read_text("utf-8"))


def kind_of(number: int, weights: Mapping[str, float] = WEIGHTS) -> str:
    """By weighted rendezvous hashing: a new or heavier kind takes scenes from the others and moves none among them."""
    return max(weights, key=lambda kind: weights[kind] / Dice((number, "kind", kind)).rng.exponential())


def build_stage(number: int, assets: Assets, kind: str | None = None) -> Stage:
    """The scene of that number, as the kind that the mixture gives it unless one is named."""
    stage = Stage()
    import_module(f"glassdepth.scenes.kinds.{kind or kind_of(number)}").build(Kit((number,), assets), Spot(stage))
    return stage
