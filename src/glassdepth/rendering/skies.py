"""Latitude-longitude panoramas of SKY_PX, in linear light."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from glassdepth.rendering.backend import mi
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.patterns import noise

SKY_PX = (1024, 512)


@cache
def photographed_sky(path: Path) -> np.ndarray:
    """For windows only. Outdoors, the houses and trees in it would be labelled as sky."""
    bitmap = mi.Bitmap(str(path)).convert(mi.Bitmap.PixelFormat.RGB, mi.Struct.Type.Float32, False)
    # Averaging areas cannot ring around the sun, as a sharper filter would.
    sky = cv2.resize(np.nan_to_num(np.array(bitmap)).clip(0), SKY_PX, interpolation=cv2.INTER_AREA)
    # The sun is cut down, since no ray is aimed at it and stray hits would be fireflies.
    return (sky / (np.percentile(sky, 75) + 1e-6)).clip(0, 8).astype(np.float32)


@cache
def painted_landscape(variant: int) -> np.ndarray:
    clouds = np.tile(noise(np.random.default_rng(variant), 1.5, size=SKY_PX[1]), 2)[..., None]
    below_skyline = np.linspace(-1, 1, SKY_PX[1])[:, None, None] > -0.08 + 0.05 * clouds
    land, air = np.array([0.2, 0.3, 0.12]) * np.exp(clouds / 2), np.array([0.6, 0.8, 1.3]) + clouds.clip(0, 1)
    return np.where(below_skyline, land, air).astype(np.float32)


@cache
def _directions_above() -> np.ndarray:
    width, height = SKY_PX
    bearing, from_zenith = np.meshgrid(
        np.arange(width) * 2 * np.pi / width, (np.arange(height // 2) + 0.5) * np.pi / height
    )
    level = np.sin(from_zenith)
    return np.dstack([level * np.sin(bearing), np.cos(from_zenith), level * np.cos(bearing)]).astype(np.float32)


@cache
def _cloud_field() -> np.ndarray:
    return noise(np.random.default_rng(0), 1.55, size=512).astype(np.float32)


def open_sky(dice: Dice, toward_sun: np.ndarray, sun_tint: np.ndarray, cover: float) -> np.ndarray:
    """Nothing but air and a layer of cloud that covers a share of it. Below the horizon is the horizon's haze."""
    directions = _directions_above()
    up = directions[..., 1:2]
    place = directions[..., ::2] / (up + 0.2) * dice.between(30, 90) + dice.rng.uniform(0, 512, 2).astype(np.float32)
    field = cv2.remap(_cloud_field(), place, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)[..., None]
    thickness = field + 5 * (cover - 0.5)
    tint = sun_tint.astype(np.float32)
    zenith = np.array([0.11, 0.32, 0.72], np.float32) + dice.between(0, 0.25)
    horizon = np.array([0.33, 0.52, 0.68], np.float32) + 0.45 * tint
    air = zenith + (horizon - zenith) * np.exp(-up * dice.between(3, 8))
    cloud = (0.35 + 0.75 * tint) * (1 - dice.between(0.08, 0.2) * thickness.clip(0, 4))
    opacity = (thickness * dice.between(0.6, 2.5)).clip(0, 1) * (up * 12).clip(cover**2, 1)
    off_sun = 1 - directions @ toward_sun.astype(np.float32)[:, None]
    glare = 0.7 * np.exp(-8 * off_sun) + 4 * (1 - cover) * np.exp(-250 * off_sun)
    above = air + (cloud - air) * opacity + glare * tint
    return np.concatenate([above, np.broadcast_to(above[-1:], above.shape)])
