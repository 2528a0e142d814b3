"""What a scene consists of: surfaces, lights and things worth pointing a camera at."""

from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from glassdepth.scenes.shapes import BOX, Mesh

TEXTURE_PX = 256
Span = tuple[float, float]
Colour = tuple[float, float, float]


class Kind(IntEnum):
    """How a surface scatters light. THIN_GLASS and the kinds after it let light through."""

    OPAQUE = 0
    METAL = 1
    MIRROR = 2
    THIN_GLASS = 3
    SOLID_GLASS = 4
    SHEER = 5
    """Voile, cane and mesh: seen through by their holes, so not ToM."""


@dataclass(frozen=True, eq=False)
class Material:
    kind: Kind = Kind.OPAQUE
    colour: Colour = (1.0, 1.0, 1.0)
    texture: np.ndarray | None = None
    """S×S×4 uint8, where S is a power of two, multiplied into the colour."""
    tile_m: float = 0.0
    """Size of one repeat of a texture that is projected on the surface; 0 uses the mesh's own uv."""
    roughness: float = 0.0
    coat: float = 0.0
    """Strength of an opaque surface's varnish, or the share of another that dirt or threads cover."""
    glow: float = 0.0
    wear: float = 0.0
    """Strength of stains, which hide a texture's repeats and dull a varnish in patches."""
    bump: float = 0.0
    """How far wrinkles or ripples tilt the shading. They are not geometry."""
    wear_m: float = 7.0
    """Size of one repeat of the stains and wrinkles."""
    translucency: float = 0.0
    """The share of sunlight that shows on the far side, as on a leaf."""
    refractive_index: float = 1.5


@dataclass(frozen=True)
class Light:
    """A box that emits from a random point inside it, mostly along `facing` if that is not zero."""

    centre: np.ndarray
    extent: np.ndarray
    facing: np.ndarray
    power: float
    daylight: bool


@dataclass(frozen=True)
class Subject:
    """A place to look at from about `distance_m` away, from the side that `facing` points to."""

    centre: np.ndarray
    facing: np.ndarray
    distance_m: Span
    pitch: Span | None
    """The camera's tilt in radians, negative downward. None looks from where a standing person's camera would be."""
    spread: float
    """How far to either side of `facing` the camera may be, in radians."""


@dataclass
class Stage:
    pieces: list[tuple[Mesh, Material, np.ndarray]] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)
    """Things that some views turn to."""
    features: list[Subject] = field(default_factory=list)
    """What the scene was built to show. If there are any, nearly all views are of them."""
    camera_area: tuple[Span, Span] = ((0, 0), (0, 0))
    outdoors: bool = False

    def forget_subjects_beyond(self, margin_m: float) -> None:
        """Keep those within a margin of where cameras may stand."""
        (left, right), (back, front) = self.camera_area
        self.subjects = [
            subject
            for subject in self.subjects
            if left - margin_m < subject.centre[0] < right + margin_m
            and back - margin_m < subject.centre[2] < front + margin_m
        ]


@dataclass(frozen=True)
class Spot:
    """A place on a stage with its own axes: x to the right, y up, z toward the viewer."""

    stage: Stage
    to_world: np.ndarray = field(default_factory=lambda: np.eye(4))

    def at(self, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0, lean: float = 0, roll: float = 0) -> Spot:
        """Move, then turn about y, x and z, in radians. A negative `lean` tips the top away from the viewer."""
        step = np.eye(4)
        step[:3, 3] = x, y, z
        for angle, (first, second) in ((yaw, (2, 0)), (lean, (1, 2)), (roll, (0, 1))):
            if angle:
                turn = np.eye(4)
                turn[first, first] = turn[second, second] = np.cos(angle)
                turn[second, first], turn[first, second] = np.sin(angle), -np.sin(angle)
                step = step @ turn
        return Spot(self.stage, self.to_world @ step)

    def put(self, mesh: Mesh, material: Material, scale: float = 1.0) -> None:
        self.stage.pieces.append((mesh, material, self.to_world * (scale, scale, scale, 1)))

    def fill(self, material: Material, x: Span, y: Span, z: Span, shape: Mesh = BOX) -> None:
        """Stretch a unit shape over the given spans."""
        stretch = [[x[1] - x[0], 0, 0, x[0]], [0, y[1] - y[0], 0, y[0]], [0, 0, z[1] - z[0], z[0]], [0, 0, 0, 1]]
        self.stage.pieces.append((shape, material, self.to_world @ stretch))

    def light(self, power: float, extent: ArrayLike, facing: ArrayLike = (0, 0, 0), daylight: bool = False) -> None:
        turn = self.to_world[:3, :3]
        self.stage.lights.append(Light(self.position, np.abs(turn @ extent), turn @ facing, power, daylight))

    def attract(self, distance_m: Span) -> None:
        self.stage.subjects.append(Subject(self.position, self.to_world[:3, 2], distance_m, None, 1.1))

    def feature(self, distance_m: Span, pitch: Span | None, spread: float = np.pi) -> None:
        self.stage.features.append(Subject(self.position, self.to_world[:3, 2], distance_m, pitch, spread))

    def viewpoint(self, pitch: Span, spread: float = np.pi) -> None:
        """Let a camera stand here and look along -z, give or take `spread`."""
        self.feature((0, 0), pitch, spread)

    @property
    def position(self) -> np.ndarray:
        return self.to_world[:3, 3]

    @property
    def range_m(self) -> float:
        """From the middle of the stage, near which the cameras are. Far things need less detail."""
        return float(np.linalg.norm(self.position))


def centred(size: float, centre: float = 0.0) -> Span:
    return centre - size / 2, centre + size / 2


def cells(span: Span, cell_m: float, gap: float = 0.004) -> list[Span]:
    """Divide a span evenly into parts of about `cell_m`, each `gap` short at both ends."""
    edges = np.linspace(*span, max(1, round((span[1] - span[0]) / cell_m)) + 1)
    return [(low + gap, high - gap) for low, high in pairwise(edges)]
