"""A frame's shape and lens, and where its camera stands."""

from dataclasses import dataclass

import numpy as np

from glassdepth.datasets.sample import Surface
from glassdepth.geometry.camera import Camera
from glassdepth.rendering.layers import is_tom
from glassdepth.rendering.world import World
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.stage import Stage, Subject

# Sides are multiples of the encoder's 14-pixel patch.
SIZES = {
    (448, 336): 42,
    (504, 336): 10,
    (588, 336): 8,
    (784, 308): 2,
    (336, 336): 18,
    (336, 448): 15,
    (336, 504): 3,
    (336, 588): 2,
}
DOUBLED_SHARE = 0.04
FIELD_OF_VIEW_DEG = (20, 100)
_LENSES_DEG = {(20, 35): 12, (35, 50): 17, (50, 75): 55, (75, 100): 16}
_ORDINARY_DEG = 60
_CANDIDATES = 48
_PROBE_PX = 12


@dataclass(frozen=True)
class View:
    camera: Camera
    position: np.ndarray
    to_world: np.ndarray
    """3×3, from the camera's axes."""


def choose_size(dice: Dice) -> tuple[int, int]:
    (width, height), factor = dice.weighted(SIZES), 1 + dice.chance(DOUBLED_SHARE)
    return width * factor, height * factor


def choose_field_of_view(dice: Dice, width: int, height: int) -> float:
    """Horizontal, in degrees. A lens covers the longer side, so an upright frame is narrower."""
    reach = np.tan(np.radians(dice.between(*dice.weighted(_LENSES_DEG))) / 2) * min(1, width / height)
    return float(np.clip(np.degrees(2 * np.arctan(reach)), *FIELD_OF_VIEW_DEG))


def choose_view(dice: Dice, stage: Stage, world: World, width: int, height: int) -> View:
    """The best of many random views that a person might have taken: not inside things, nor of a bare wall."""
    camera = Camera.from_field_of_view(choose_field_of_view(dice, width, height), width, height)
    half = np.array([width, height]) / 2 / camera.fx
    featured = bool(stage.features) and (stage.outdoors or dice.chance(0.9))
    subjects = stage.subjects if dice.chance(0.55) else []
    if featured:
        # A feature is drawn before the poses, or the merits would always favour the same one.
        subjects = [dice.pick(stage.features)]
    poses = [_pose(dice, stage, subjects, half) for _ in range(_CANDIDATES // (4 if featured else 1))]
    steps = np.linspace(-1, 1, _PROBE_PX)
    probe = np.dstack([*np.meshgrid(steps * half[0], steps * half[1]), np.ones((_PROBE_PX,) * 2)]).reshape(-1, 3)
    positions = np.array([position for position, _ in poses])
    origins = np.repeat(positions, len(probe), axis=0)
    depth, surface, _ = world.probe(origins, np.concatenate([probe @ to_world.T for _, to_world in poses]))
    depth, surface = np.where(depth > 0, depth, 100).reshape(len(poses), -1), surface.reshape(len(poses), -1)
    (left, right), (back, front) = stage.camera_area
    merit = 6.0 * np.array([left < x < right and back < z < front for x, _, z in positions])
    if featured:
        merit += _feature_merit(world, subjects[0], positions, depth) + (is_tom(surface).mean(1) < 0.6)
    else:
        far_enough_m = min(2.0 * _zoom(half), 0.6 * min(right - left, front - back))
        merit += _room_merit(dice, depth, surface, far_enough_m, bool(subjects))
    return View(camera, *poses[np.argmax(merit)])


def _zoom(half: np.ndarray) -> float:
    """How much farther back than with an ordinary lens a person would stand. They make up for only part of it."""
    return float((np.tan(np.radians(_ORDINARY_DEG) / 2) / half.max()) ** 0.7)


def _detail(depth: np.ndarray) -> np.ndarray:
    """A plane's disparity has no second difference, so this is the share of each view that is not wall or floor."""
    grid = 1 / depth.reshape(-1, _PROBE_PX, _PROBE_PX)
    return (np.abs(np.diff(grid, 2, axis=2)) > 0.02 * grid[..., 1:-1]).mean((1, 2))


def _feature_merit(world: World, subject: Subject, positions: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """Nothing may crowd the lens or stand between it and the subject."""
    if not subject.distance_m[1]:
        return 2.0 * (np.percentile(depth, 5, axis=1) > 0.4) + (np.median(depth, axis=1) > 4) + (_detail(depth) > 0.15)
    way, _, _ = world.probe(positions, subject.centre - positions)
    distance = np.linalg.norm(subject.centre - positions, axis=1)
    open_view = np.percentile(depth, 25, axis=1) > 0.45 * distance
    return 3.0 * (depth.min(1) > 0.18) + 2 * ((way == 0) | (way > 0.6)) + 2 * open_view + (_detail(depth) > 0.1)


def _room_merit(dice: Dice, depth: np.ndarray, surface: np.ndarray, far_enough_m: float, aimed: bool) -> np.ndarray:
    tom = is_tom(surface).mean(1)
    merits = [
        3 * (depth.min(1) > 0.5),
        2 * (np.median(depth, axis=1) > far_enough_m),
        2.5 * _detail(depth).clip(max=dice.between(0.25, 0.6)),
        tom < 0.55,
        0.5 * (tom > (0.03 if aimed else -1)),
    ]
    if aimed and dice.chance(0.45):
        merits.append(-6 * np.abs((surface == Surface.MIRROR).mean(1) - dice.between(0.05, 0.45)))
    elif dice.chance(0.65):
        # Something close in the upper two thirds of the view, where it cannot be the floor.
        close, far = np.percentile(depth[:, : 8 * _PROBE_PX], (10, 75), axis=1)
        merits.append(np.log(far / close).clip(max=dice.between(0.4, 1.4)))
    return np.sum(merits, axis=0)


def _pose(dice: Dice, stage: Stage, subjects: list[Subject], half: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`half` is the tangents of half the horizontal and vertical fields of view."""
    (across, along), stray = stage.camera_area, np.arctan(half)
    position = np.array([dice.between(*across), dice.between(1.0, 1.7), dice.between(*along)])
    yaw, pitch = dice.turn(), dice.rng.normal(-0.22, 0.13)
    if subjects:
        subject = dice.pick(subjects)
        nearest, farthest = subject.distance_m
        distance = dice.between(nearest, farthest) * _zoom(half)
        yaw = np.arctan2(-subject.facing[0], -subject.facing[2]) + dice.between(-1, 1) * subject.spread
        if subject.pitch is None:
            position[[0, 2]] = (subject.centre - distance * _forward(yaw, 0))[[0, 2]]
            pitch = np.arctan2(subject.centre[1] - position[1], distance) - 0.4 * stray[1]
            stray = 0.8 * stray
        else:
            pitch, stray = dice.between(*subject.pitch), 0.3 * stray
            position = subject.centre - np.clip(distance, nearest, 1.25 * farthest) * _forward(yaw, pitch)
        yaw, pitch = yaw + dice.between(-1, 1) * stray[0], pitch + 0.7 * dice.between(-1, 1) * stray[1]
    forward, roll = _forward(yaw, pitch), dice.rng.normal(0, 0.03 if dice.chance(0.9) else 0.15)
    level = np.array([-np.cos(yaw), 0, np.sin(yaw)])
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    return position, np.column_stack([right, np.cross(forward, right), forward])


def _forward(yaw: float, pitch: float) -> np.ndarray:
    return np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
