"""Where the camera stands and how the scene is lit, chosen anew for each frame."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from glassdepth.geometry.camera import Camera
from glassdepth.rendering.backend import mi
from glassdepth.rendering.kit import Kit
from glassdepth.rendering.patterns import noise
from glassdepth.rendering.stage import Kind, Stage, Subject, is_tom
from glassdepth.rendering.world import World

LIGHTS = 6
SKY_PX = (1024, 512)
_CANDIDATES = 48
_PROBE_PX = 12


@dataclass(frozen=True)
class View:
    camera: Camera
    position: np.ndarray
    to_world: np.ndarray
    """3×3, from the camera's axes."""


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


def choose_view(kit: Kit, stage: Stage, world: World, width: int, height: int) -> View:
    """The best of many random views that a person might have taken: not inside things, nor of a bare wall."""
    close_ups = [subject for subject in stage.subjects if subject.close_up]
    subjects = close_ups if close_ups and kit.chance(0.85) else stage.subjects if kit.chance(0.55) else []
    field_of_view = kit.between(44, 64) if kit.chance(0.75) else kit.between(34, 85)
    camera = Camera.from_field_of_view(field_of_view, width, height)
    poses = [_pose(kit, stage, kit.pick(subjects) if subjects else None, field_of_view) for _ in range(_CANDIDATES)]
    probe = Camera.from_field_of_view(field_of_view, _PROBE_PX, _PROBE_PX).rays(_PROBE_PX, _PROBE_PX).reshape(-1, 3)
    origins = np.repeat([position for position, _ in poses], len(probe), axis=0)
    depth, kinds, _ = world.probe(origins, np.concatenate([probe @ to_world.T for _, to_world in poses]))
    depth, kinds = np.where(depth > 0, depth, 100).reshape(_CANDIDATES, -1), kinds.reshape(_CANDIDATES, -1)
    tom = is_tom(kinds).mean(1)
    disparity = 1 / depth
    # A plane's disparity has no second difference, so this is the share of the view that is not bare wall or floor.
    grid = disparity.reshape(_CANDIDATES, _PROBE_PX, _PROBE_PX)
    detail = (np.abs(np.diff(grid, 2, axis=2)) > 0.02 * grid[..., 1:-1]).mean((1, 2))
    (left, right), (back, front) = stage.camera_area
    near = subjects is close_ups
    extent_m = min(right - left, front - back)
    merits = [
        4 * np.array([left < x < right and back < z < front for (x, _, z), _ in poses]),
        3 * (depth.min(1) > (0.25 if near else 0.5)),
        2 * (np.median(depth, axis=1) > (0.4 if near else min(2.0, 0.6 * extent_m))),
        2.5 * detail.clip(max=kit.between(0.25, 0.6)),
        tom < 0.55,
        0.5 * (tom > (0.03 if subjects else -1)),
    ]
    if kit.busy and subjects and kit.chance(0.25 if kit.tricky else 0.6):
        merits.append(-10 * np.abs((kinds == Kind.MIRROR).mean(1) - kit.between(0.05, 0.5)))
    elif kit.busy and not near:
        # Something close in the upper two thirds of the view, where it cannot be the floor.
        close, far = np.percentile(depth[:, : 8 * _PROBE_PX], (10, 75), axis=1)
        merits.append(np.log(far / close).clip(max=kit.between(0.4, 1.4)))
    return View(camera, *poses[np.argmax(np.sum(merits, axis=0))])


def _pose(kit: Kit, stage: Stage, subject: Subject | None, field_of_view: float) -> tuple[np.ndarray, np.ndarray]:
    position = np.array([kit.between(*stage.camera_area[0]), kit.between(1.0, 1.7), kit.between(*stage.camera_area[1])])
    yaw, pitch = kit.turn(), kit.rng.normal(0 if stage.outdoors else -0.22, 0.13)
    if subject:
        distance, stray = (
            kit.between(*subject.distance_m),
            np.radians(field_of_view) * (0.15 if subject.close_up else 0.42),
        )
        if subject.close_up:
            pitch = -kit.between(0.25, 1.15)
            position = subject.centre - distance * _forward(yaw, pitch)
        else:
            yaw = np.arctan2(-subject.facing[0], -subject.facing[2]) + kit.between(-1.1, 1.1)
            position[[0, 2]] = (subject.centre - distance * _forward(yaw, 0))[[0, 2]]
            pitch = np.arctan2(subject.centre[1] - position[1], distance) - 0.5 * stray
        yaw, pitch = yaw + kit.between(-stray, stray), pitch + 0.7 * kit.between(-stray, stray)
    forward, roll = _forward(yaw, pitch), kit.rng.normal(0, 0.04 if kit.chance(0.9) else 0.15)
    level = np.array([-np.cos(yaw), 0, np.sin(yaw)])
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    return position, np.column_stack([right, np.cross(forward, right), forward])


def _forward(yaw: float, pitch: float) -> np.ndarray:
    return np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])


def choose_lighting(kit: Kit, stage: Stage) -> Lighting:
    day = 1.0 if stage.outdoors else kit.between(0.3, 2) if kit.chance(0.8) else 0.01
    warmth = kit.between(0, 0.35)
    tints = {False: np.array([1, 1 - warmth / 2.2, 1 - warmth]), True: day * np.array([0.88, 0.96, 1.05])}
    lamps = np.zeros((LIGHTS, 4, 3), np.float32)
    strongest = sorted(stage.lights, key=lambda light: -light.power / (1 + np.linalg.norm(light.centre) / 2))
    for row, light in zip(lamps, strongest, strict=False):
        row[:] = light.centre, light.extent, light.facing, light.power * kit.between(0.3, 1.3) * tints[light.daylight]
    (left, right), (back, front) = stage.camera_area
    surface_m2 = 2 * (right - left) * (front - back) + 5 * (right - left + front - back) + 10
    ambient = np.full(3, 0.15) if stage.outdoors else lamps[:, 3].sum(0) / surface_m2 * kit.between(0.3, 1.5)
    if kit.tricky and kit.chance(0.3):
        # A room lit by a lamp or two has deep shadows, and dark gloss is easily taken for glass.
        ambient *= kit.between(0.1, 0.5)
    sky = _photographed_sky(kit.pick(kit.assets.skies)) if kit.assets.skies else _painted_sky(kit.count(0, 7))
    return Lighting(lamps, ambient, sky, day * (0.4 if stage.outdoors else kit.between(0.4, 2.5)), kit.rng.random())


@cache
def _photographed_sky(path: Path) -> np.ndarray:
    bitmap = mi.Bitmap(str(path)).convert(mi.Bitmap.PixelFormat.RGB, mi.Struct.Type.Float32, False)
    # Averaging areas cannot ring around the sun, as a sharper filter would.
    sky = cv2.resize(np.nan_to_num(np.array(bitmap)).clip(0), SKY_PX, interpolation=cv2.INTER_AREA)
    # The sun is cut down, since no ray is aimed at it and stray hits would be fireflies.
    return (sky / (np.percentile(sky, 75) + 1e-6)).clip(0, 8).astype(np.float32)


@cache
def _painted_sky(variant: int) -> np.ndarray:
    clouds = np.tile(noise(np.random.default_rng(variant), 1.5, size=SKY_PX[1]), 2)[..., None]
    below_skyline = np.linspace(-1, 1, SKY_PX[1])[:, None, None] > -0.08 + 0.05 * clouds
    land, air = np.array([0.2, 0.3, 0.12]) * np.exp(clouds / 2), np.array([0.6, 0.8, 1.3]) + clouds.clip(0, 1)
    return np.where(below_skyline, land, air).astype(np.float32)
