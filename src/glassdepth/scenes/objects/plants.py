"""House plants and flowers. Each stands on its spot."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.shapes import Mesh, lathe, surface, tubes
from glassdepth.scenes.stage import Material, Spot


def arc(kit: Kit, length: float, spread: float, droop: float) -> np.ndarray:
    """Seven points of a stem that rises from the origin and bends outward."""
    tilt = kit.between(0.1, 1) * spread + droop * kit.between(0.3, 1) * np.linspace(0, 1, 6)
    bearing = kit.turn() + kit.rng.normal(0, 0.15, 6).cumsum()
    steps = np.column_stack([np.sin(tilt) * np.cos(bearing), np.cos(tilt), np.sin(tilt) * np.sin(bearing)])
    return np.vstack([np.zeros(3), steps.cumsum(0)]) * length / 6


def _blade(points: np.ndarray, width: float) -> Mesh:
    across = np.cross(points[-1] - points[0], (0.01, 1, 0))
    across = across / np.linalg.norm(across) * width * np.sin(np.linspace(0.1, 3.1, len(points)))[:, None]
    return surface(np.stack([points - across, points + across], 1))


def leaves(kit: Kit, bases: np.ndarray, length: float) -> Mesh:
    """A pointed oval, folded along its rib, at each of N×3 points."""
    along = kit.rng.normal(size=bases.shape) * (1, 0.6, 1)
    along *= length * kit.rng.uniform(0.7, 1.3, (len(bases), 1)) / np.linalg.norm(along, axis=1, keepdims=True)
    across = np.cross(along, kit.rng.normal((0, 1, 0), 0.5, bases.shape))
    across *= kit.between(0.2, 0.4) * length / np.linalg.norm(across, axis=1, keepdims=True)
    fold = 0.3 * np.cross(across, along) / length
    faces = []
    for side in (-1, 1):
        near, far = (
            bases + share * along + width * (side * across + fold) for share, width in ((0.25, 1), (0.65, 0.85))
        )
        faces += [np.stack([bases, near, far], 1), np.stack([bases, far, bases + along], 1)]
    return Mesh(np.concatenate(faces, dtype=np.float32))


def green(kit: Kit) -> Material:
    level = kit.between(0.08, 0.26)
    colour = (level * kit.between(0.35, 0.85), level, level * kit.between(0.1, 0.35))
    return replace(kit.patterned("foliage", colour, 1.5, kit.pick([0, 0.6])), roughness=0.35, translucency=0.6)


@own_stream
def tuft(kit: Kit, spot: Spot, length: float, material: Material, spread: float = 0.7) -> None:
    """Long blades from one root."""
    width = length * kit.between(0.02, 0.08)
    for _ in range(kit.count(10, 26)):
        spot.put(_blade(arc(kit, length * kit.between(0.6, 1.2), spread, 2.3 * spread), width), material)


@own_stream
def plant(kit: Kit, spot: Spot, height: float) -> None:
    """A pot of long blades, of leafy or flowering stems, or of bare twigs."""
    rim = height * kit.between(0.18, 0.35)
    radius = min(rim * kit.between(0.3, 0.7), 0.2)
    pot = [
        (radius * kit.between(0.5, 1), 0),
        (radius, rim * 0.6),
        (radius * kit.between(0.6, 1.1), rim),
        (0, rim * 0.9),
    ]
    spot.put(lathe(pot, segments=24), kit.pick([kit.plastic, kit.white, kit.stone])())
    foliage, crown, length, form = green(kit), spot.at(y=rim * 0.9), height - rim, kit.rng.random()
    if form < 0.35:
        tuft(kit, crown, length, foliage)
        return
    spread = kit.between(0.3, 0.9)
    stems = np.array([arc(kit, length * kit.between(0.6, 1.1), spread, 0.5) for _ in range(kit.count(7, 20))])
    crown.put(tubes(stems, 0.002 + 0.004 * length, 4), kit.pick([foliage, kit.wood()]))
    if form < 0.9:
        leaf_m = kit.between(0.05, 0.11) + 0.05 * length
        crown.put(leaves(kit, stems[:, 2:].reshape(-1, 3).repeat(kit.count(1, 3), 0), leaf_m), foliage)
    if form > 0.65:
        crown.put(leaves(kit, stems[:, -2:].reshape(-1, 3).repeat(5, 0), 0.035), Material(colour=kit.colour(1, 0.7)))


@own_stream
def bouquet(kit: Kit, spot: Spot, height: float) -> None:
    """A vase under a dense head of leaves and flowers."""
    radius = height * kit.between(0.08, 0.16)
    vase = lathe([(0.7 * radius, 0), (radius, 0.15 * height), (0.6 * radius, 0.4 * height)], segments=24)
    spot.put(vase, kit.pick([kit.plastic, kit.white, kit.metal])())
    reach = height * kit.rng.uniform((0.12, 0.1, 0.12), (0.28, 0.2, 0.28))
    for colour in [(0.03, kit.between(0.05, 0.2), 0.02)] * 2 + [kit.bright().colour, kit.colour(1, 0.7)]:
        places = (0, 0.65 * height, 0) + reach * kit.rng.normal(size=(kit.count(30, 110), 3)).clip(-1.4, 1.4)
        spot.put(leaves(kit, places, height * kit.between(0.06, 0.14)), Material(colour=colour))


@own_stream
def floor_plant(kit: Kit, spot: Spot, _width: float, height: float, depth: float) -> None:
    (bouquet if kit.chance(0.12) else plant)(kit, spot.at(z=depth / 2), height)
