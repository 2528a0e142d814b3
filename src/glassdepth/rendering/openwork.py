"""Things that a room shows through: plants, railings, racks and chandeliers. None of them is ToM."""

from dataclasses import replace

import numpy as np

from glassdepth.rendering.kit import Kit
from glassdepth.rendering.shapes import BALL, CYLINDER, Mesh, lathe, surface
from glassdepth.rendering.stage import Material, Spot, centred


def _arc(kit: Kit, length: float, spread: float, droop: float) -> np.ndarray:
    """Seven points of a stem that rises from the origin and bends outward."""
    tilt = kit.between(0.1, 1) * spread + droop * kit.between(0.3, 1) * np.linspace(0, 1, 6)
    bearing = kit.turn() + kit.rng.normal(0, 0.15, 6).cumsum()
    steps = np.column_stack([np.sin(tilt) * np.cos(bearing), np.cos(tilt), np.sin(tilt) * np.sin(bearing)])
    return np.vstack([np.zeros(3), steps.cumsum(0)]) * length / 6


def _tube(points: np.ndarray, radius: float) -> Mesh:
    return surface(
        points[:, None] + radius * np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (-0.6, -0.6, -0.6), (1, 0, 0)])
    )


def _blade(points: np.ndarray, width: float) -> Mesh:
    across = np.cross(points[-1] - points[0], (0.01, 1, 0))
    across = across / np.linalg.norm(across) * width * np.sin(np.linspace(0.1, 3.1, len(points)))[:, None]
    return surface(np.stack([points - across, points + across], 1))


def _leaves(kit: Kit, bases: np.ndarray, length: float) -> Mesh:
    """A diamond at each of N×3 points."""
    along, across = kit.rng.normal(0, length / 2, (2, *bases.shape)) * np.array([1, 0.45])[:, None, None]
    middle, tip = bases + along, bases + 2 * along
    halves = [np.stack([bases, middle + side * across, tip], 1) for side in (-1, 1)]
    return Mesh(np.concatenate(halves).astype(np.float32))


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
    spot.put(lathe(pot, segments=12), kit.pick([kit.plastic, kit.white, kit.stone])())
    green = kit.patterned("speckle", (kit.between(0.01, 0.12), kit.between(0.05, 0.25), 0.02), 0.3, kit.pick([0, 1]))
    crown, length, form = spot.at(y=rim * 0.9), height - rim, kit.rng.random()
    if form < 0.35:
        width = length * kit.between(0.02, 0.1)
        for _ in range(kit.count(10, 30)):
            crown.put(_blade(_arc(kit, length * kit.between(0.6, 1.2), 0.7, 1.6), width), green)
        return
    spread = kit.between(0.3, 0.9)
    stems = np.array([_arc(kit, length * kit.between(0.6, 1.1), spread, 0.5) for _ in range(kit.count(7, 20))])
    bark = kit.pick([green, kit.wood()])
    for stem in stems:
        crown.put(_tube(stem, 0.003 + 0.004 * length), bark)
    if form < 0.9:
        leaf_m = kit.between(0.04, 0.09) + 0.04 * length
        crown.put(_leaves(kit, stems[:, 2:].reshape(-1, 3).repeat(kit.count(1, 4), 0), leaf_m), green)
    if form > 0.65:
        crown.put(_leaves(kit, stems[:, -2:].reshape(-1, 3).repeat(6, 0), 0.04), Material(colour=kit.colour(1, 0.7)))


def bouquet(kit: Kit, spot: Spot, height: float) -> None:
    """A vase under a dense head of leaves and flowers."""
    radius = height * kit.between(0.08, 0.16)
    vase = lathe([(0.7 * radius, 0), (radius, 0.15 * height), (0.6 * radius, 0.4 * height)], segments=12)
    spot.put(vase, kit.pick([kit.plastic, kit.white, kit.metal])())
    reach = height * kit.rng.uniform((0.12, 0.1, 0.12), (0.28, 0.2, 0.28))
    for colour in [(0.03, kit.between(0.05, 0.2), 0.02)] * 2 + [kit.colour(1, 0.4), kit.colour(1, 0.7)]:
        places = (0, 0.65 * height, 0) + reach * kit.rng.normal(size=(kit.count(15, 90), 3)).clip(-1.4, 1.4)
        spot.put(_leaves(kit, places, height * kit.between(0.06, 0.2)), Material(colour=colour))


def floor_plant(kit: Kit, spot: Spot, _width: float, height: float, depth: float) -> None:
    (bouquet if kit.tricky and kit.chance(0.2) else plant)(kit, spot.at(z=depth / 2), height)


def railing(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """Balusters under a handrail, sometimes crossed into a lattice."""
    material, bar, pitch = kit.pick([kit.metal, kit.joinery])(), kit.between(0.012, 0.05), kit.between(0.1, 0.25)
    z = centred(bar, depth / 2)
    for x in np.linspace(*centred(width), round(width / pitch) + 1):
        spot.fill(material, centred(bar, x), (0, height), z)
    for level in np.arange(height, 0, -pitch) if kit.chance(0.3) else (0.1, height):
        spot.fill(material, centred(width), centred(1.5 * bar, level), centred(1.5 * bar, depth / 2))


def rack_frame(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> list[float]:
    """Shelves on four posts, with no back. Returns the shelves' levels."""
    material, post = kit.pick([kit.metal, kit.joinery])(), kit.between(0.02, 0.05)
    for x in centred(width):
        for z in (post, depth - post):
            spot.fill(material, centred(post, x), (0, height), centred(post, z))
    levels = np.arange(0.12, height, kit.between(0.3, 0.5)).tolist()
    for level in levels:
        spot.fill(material, centred(width), (level - 0.02, level), (0, depth))
    return levels


def chandelier(kit: Kit, spot: Spot) -> None:
    """Hangs from its spot."""
    metal, drop, reach = kit.metal(), kit.between(0.4, 0.9), kit.between(0.3, 0.6)
    shade, bulb = replace(kit.white(), glow=kit.pick([0, 2, 8])), centred(kit.between(0.04, 0.14))
    spot.fill(metal, centred(0.02), (-drop, 0), centred(0.02), CYLINDER)
    for _ in range(kit.count(4, 12)):
        arm = _arc(kit, reach, 2.4, -1)
        spot.at(y=-drop).put(_tube(arm, 0.008), metal)
        spot.at(y=-drop).at(*arm[-1]).fill(shade, bulb, bulb, bulb, BALL)
