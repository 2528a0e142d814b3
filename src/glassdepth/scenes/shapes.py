"""Triangle meshes of the few shapes from which everything procedural is built. The y axis is up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Mesh:
    """Unindexed triangles: `corners` and `normals` are F×3×3 and `uv` is F×3×2. No normals means flat shading."""

    corners: np.ndarray
    normals: np.ndarray | None = None
    uv: np.ndarray | None = None


def _triangles(grid: np.ndarray) -> np.ndarray:
    top, bottom = grid[..., :-1, :, :], grid[..., 1:, :, :]
    top_left, top_right, bottom_left, bottom_right = (
        row[..., columns, :] for row in (top, bottom) for columns in (slice(-1), slice(1, None))
    )
    halves = [np.stack([top_left, top_right, bottom_right], -2), np.stack([top_left, bottom_right, bottom_left], -2)]
    return np.concatenate(halves, dtype=np.float32).reshape(-1, 3, grid.shape[-1])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20)


def surface(points: np.ndarray) -> Mesh:
    """A smooth surface through a rows×columns×3 grid, or through each of a stack of them."""
    normals = _unit(np.cross(np.gradient(points, axis=-2), np.gradient(points, axis=-3)))
    return Mesh(_triangles(points), _triangles(normals))


def lathe(profile: ArrayLike, squareness: float = 0.0, segments: int = 20) -> Mesh:
    """Turn (radius, height) points about the y axis. Going up the outside gives outward normals."""
    radius, height = np.asarray(profile, dtype=float).T[:, :, None]
    angle = np.linspace(0, 2 * np.pi, segments + 1)
    cos, sin = np.cos(angle), -np.sin(angle)
    power = 2 + 6 * squareness
    reach = radius / (np.abs(cos) ** power + np.abs(sin) ** power) ** (1 / power)
    return surface(np.stack([reach * cos, height + 0 * angle, reach * sin], -1))


def lump(rng: np.random.Generator, roughness: float, rows: int = 12) -> Mesh:
    """A ball of radius about 1 around the origin, dented as a stone, a fruit or a soft toy is."""
    latitude, longitude = np.meshgrid(np.linspace(0, np.pi, rows), np.linspace(0, 2 * np.pi, 2 * rows), indexing="ij")
    ball = np.dstack([np.sin(latitude) * np.cos(longitude), np.cos(latitude), np.sin(latitude) * np.sin(longitude)])
    waves = rng.normal(size=(3, 8)) * np.linspace(1, 4, 8)
    dents = np.sin(ball @ waves + rng.uniform(0, 6, 8)) @ (1 / np.arange(2, 10))
    return surface(ball * (1 + roughness * dents)[..., None])


def tubes(paths: ArrayLike, radius: ArrayLike, sides: int = 6) -> Mesh:
    """Open tubes along …×points×3 paths. `radius` is one number, or one for each point."""
    points = np.asarray(paths, dtype=float)
    along = _unit(np.gradient(points, axis=-2))
    # One direction that all of a path keeps clear of, so that its rings do not twist.
    slants = np.array([(1, 0.02, 0.01), (0.02, 1, 0.01), (0.01, 0.02, 1)])
    clearest = slants[np.abs(along @ slants.T).max(-2).argmin(-1)]
    first = _unit(np.cross(along, clearest[..., None, :]))
    angle = np.linspace(0, 2 * np.pi, sides + 1)[:, None]
    outward = first[..., None, :] * np.cos(angle) + np.cross(along, first)[..., None, :] * np.sin(angle)
    rings = points[..., None, :] + np.asarray(radius)[..., None, None] * outward
    return Mesh(_triangles(rings), _triangles(outward))


def circle(radius: float, points: int = 25) -> np.ndarray:
    """A closed path around the origin in the plane z = 0."""
    angle = np.linspace(0, 2 * np.pi, points)
    return radius * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])


def facets(points: ArrayLike) -> Mesh:
    """Flat-shaded surfaces through …×rows×columns×3 grids."""
    return Mesh(_triangles(np.asarray(points, dtype=float)))


def _unit_box() -> Mesh:
    square = np.array([[[0, 0], [1, 0]], [[0, 1], [1, 1]]], dtype=float)
    sides = [
        np.roll(np.dstack([square if level else square[::-1], np.full((2, 2), level)]), axis, -1)
        for axis in range(3)
        for level in (0, 1)
    ]
    corners = np.concatenate([_triangles(side) for side in sides])
    # A face shows the whole texture, along the two axes that it spans.
    uv = [corners[4 * axis : 4 * axis + 4][..., spanned] for axis, spanned in enumerate(([0, 1], [2, 1], [0, 2]))]
    return Mesh(corners, uv=np.concatenate(uv))


def _unit_cushion(roundness: float) -> Mesh:
    latitude = np.linspace(-np.pi / 2, np.pi / 2, 13)
    profile = np.stack(
        [np.cos(latitude).clip(0) ** roundness, np.sign(latitude) * np.abs(np.sin(latitude)) ** roundness]
    )
    mesh = lathe(profile.T, squareness=1 - roundness, segments=24)
    return Mesh(mesh.corners / 2 + 0.5, mesh.normals)


def _unit_cylinder(segments: int) -> Mesh:
    rings = [[(0, 0), (0.5, 0)], [(0.5, 0), (0.5, 1)], [(0.5, 1), (0, 1)]]
    parts = [lathe(ring, segments=segments) for ring in rings]
    corners = np.concatenate([part.corners for part in parts]) + np.array([0.5, 0, 0.5], np.float32)
    return Mesh(corners, np.concatenate([np.asarray(part.normals) for part in parts]))


# Each fills the unit cube, except PANE, which is the unit square at z = 0.
BOX = _unit_box()
PANE = Mesh(BOX.corners[:2], uv=BOX.corners[:2, :, :2])
CUSHION = _unit_cushion(0.35)
BALL = _unit_cushion(1.0)
CYLINDER = _unit_cylinder(20)
DISC = _unit_cylinder(64)
"""A cylinder for things so wide that facets would show."""


def outline(kind: str) -> np.ndarray:
    """A closed loop of (x, y) points that fills the square from -0.5 to 0.5."""
    if kind == "rectangle":
        return np.array([(0.5, -0.5), (0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)])
    angle = np.linspace(0, 2 * np.pi, 9 if kind == "octagon" else 41) + np.pi / 8
    loop = np.stack([np.cos(angle), np.sin(angle)], -1)
    if kind == "rounded":
        loop = np.sign(loop) * np.abs(loop) ** 0.25
    if kind == "arch":
        loop = np.where(loop[:, 1:] < 0, np.sign(loop), loop * (1, 0.4) + (0, 0.6))
    return loop / np.abs(loop).max() / 2


def plate(loop: np.ndarray, bulge: float = 0.0) -> Mesh:
    """Fill a loop that is centred on the origin. It faces +z, and its middle stands `bulge` proud."""
    shrink = np.linspace(1, 0.001, 6 if bulge else 2)[:, None, None]
    grid = np.dstack([loop * shrink, np.broadcast_to(bulge * (1 - shrink**2), (len(shrink), len(loop), 1))])
    mesh = surface(grid)
    return Mesh(mesh.corners, mesh.normals if bulge else None, mesh.corners[..., :2] / np.ptp(loop, axis=0) + 0.5)


def moulding(loop: np.ndarray, width: float, heights: ArrayLike) -> Mesh:
    """A frame around a loop, whose cross-section rises to `heights` on its way outward."""
    rise = np.concatenate([[0], np.asarray(heights), [0]])
    outward = np.concatenate([[0], np.linspace(0, width, len(rise) - 2), [width]])
    rings = [
        np.column_stack([loop * (1 + 2 * step / np.ptp(loop, axis=0)), np.full(len(loop), z)])
        for step, z in zip(outward, rise, strict=True)
    ]
    return Mesh(_triangles(np.stack(rings)))
