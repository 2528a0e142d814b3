"""How a scene is lit, chosen anew for each frame."""

from dataclasses import dataclass, field

import numpy as np

from glassdepth.rendering.skies import SKY_PX, open_sky, painted_landscape, photographed_sky
from glassdepth.scenes.assets import Assets
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.stage import Stage

LIGHTS = 6


@dataclass(frozen=True)
class Lighting:
    lamps: np.ndarray
    """LIGHTS×4×3: centre, extent, facing and coloured power."""
    ambient: np.ndarray
    """Stands in for the bounces that are not traced."""
    sky: np.ndarray
    """A latitude-longitude panorama of SKY_PX."""
    sky_gain: float
    sky_turn: float
    toward_sun: np.ndarray
    sunlight: np.ndarray
    sun_spread: float = 0.012
    haze: np.ndarray = field(default_factory=lambda: np.zeros(3))
    haze_per_m: float = 0.0


def choose_lighting(dice: Dice, stage: Stage, assets: Assets, position: np.ndarray) -> Lighting:
    """For a camera at `position`, whose nearest and strongest lamps are lit."""
    return _outdoors(dice, stage, position) if stage.outdoors else _indoors(dice, stage, assets, position)


def _lamps(dice: Dice, stage: Stage, position: np.ndarray, day: float) -> np.ndarray:
    warmth = dice.between(0, 0.35)
    tints = {False: np.array([1, 1 - warmth / 2.2, 1 - warmth]), True: day * np.array([0.88, 0.96, 1.05])}
    lamps = np.zeros((LIGHTS, 4, 3), np.float32)
    strongest = sorted(stage.lights, key=lambda light: -light.power / (1 + np.linalg.norm(light.centre - position) / 2))
    for row, light in zip(lamps, strongest, strict=False):
        row[:] = light.centre, light.extent, light.facing, light.power * dice.between(0.3, 1.3) * tints[light.daylight]
    return lamps


def _sun(dice: Dice) -> tuple[np.ndarray, np.ndarray]:
    """The direction to the sun, and its colour, which reddens as it sinks."""
    height, bearing = dice.between(0.08, 1.15), dice.turn()
    toward = np.array([np.cos(height) * np.sin(bearing), np.sin(height), np.cos(height) * np.cos(bearing)])
    return toward, np.exp(-np.array([0, 0.06, 0.16]) / toward[1])


def _indoors(dice: Dice, stage: Stage, assets: Assets, position: np.ndarray) -> Lighting:
    by_day = dice.chance(0.8)
    day = dice.between(0.3, 2) if by_day else 0.01
    lamps = _lamps(dice, stage, position, day)
    (left, right), (back, front) = stage.camera_area
    surface_m2 = 2 * (right - left) * (front - back) + 5 * (right - left + front - back) + 10
    ambient = lamps[:, 3].sum(0) / surface_m2 * dice.between(0.3, 1.5)
    if dice.chance(0.2):
        # A room lit by a lamp or two has deep shadows, and dark gloss is easily taken for glass.
        ambient *= dice.between(0.1, 0.5)
    sky = photographed_sky(dice.pick(assets.skies)) if assets.skies else painted_landscape(dice.count(0, 7))
    toward_sun, tint = _sun(dice)
    sunlight = tint * day * dice.between(0.5, 2) * (by_day and dice.chance(0.3))
    return Lighting(lamps, ambient, sky, day * dice.between(0.4, 2.5), dice.rng.random(), toward_sun, sunlight)


def _outdoors(dice: Dice, stage: Stage, position: np.ndarray) -> Lighting:
    toward_sun, tint = _sun(dice)
    overcast, night = dice.chance(0.3), bool(stage.lights) and dice.chance(0.08)
    cover = dice.between(0.75, 1) if overcast else dice.between(0, 0.65)
    sky = open_sky(dice, toward_sun, tint**0.3 if overcast else tint, cover)
    gain = dice.between(0.01, 0.12) if night else dice.between(0.6, 1)
    strength = 0 if night else dice.between(0, 0.8) if overcast else dice.between(2.5, 7)
    sunlight, skylight = tint * strength, gain * sky[: SKY_PX[1] // 2 : 8, ::8].mean((0, 1))
    return Lighting(
        lamps=_lamps(dice, stage, position, 0) * np.array([1, 1, 1, night], np.float32)[:, None],
        ambient=0.5 * skylight + 0.04 * sunlight + 0.02,
        sky=sky,
        sky_gain=gain,
        sky_turn=0,
        toward_sun=toward_sun,
        sunlight=sunlight,
        sun_spread=0.3 if overcast else 0.012,
        haze=gain * np.median(sky[-1], axis=0),
        haze_per_m=10 ** dice.between(-4.2, -2.6 if overcast else -3.2),
    )
