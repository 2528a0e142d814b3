"""Small things: glass vessels, their opaque look-alikes, lamps and clutter. Each stands on its spot."""

from dataclasses import replace

import numpy as np

from glassdepth.rendering.kit import Kit
from glassdepth.rendering.openwork import plant
from glassdepth.rendering.patterns import noise
from glassdepth.rendering.shapes import BALL, CUSHION, CYLINDER, lathe, surface
from glassdepth.rendering.stage import Kind, Material, Span, Spot, centred

SMALL_PROPS = "^(?!doors|vehicles|exterior|characters|lights)(?!.*(plug|switch|socket|wall|ring|bill))"

# Outlines as (radius, height) in shares of the largest, then the ranges of radius and of height in metres.
_VESSELS: list[tuple[list[tuple[float, float]], Span, Span]] = [
    ([(0.68, 0), (1, 1)], (0.03, 0.05), (0.07, 0.16)),
    ([(1, 0), (1, 1)], (0.02, 0.06), (0.07, 0.22)),
    ([(0.9, 0), (1, 0.04), (1, 0.6), (0.8, 0.7), (0.36, 0.8), (0.33, 1)], (0.028, 0.05), (0.14, 0.32)),
    ([(0.9, 0), (1, 0.04), (1, 0.74), (0.85, 0.83), (0.55, 0.88), (0.55, 1)], (0.025, 0.06), (0.09, 0.2)),
    ([(0.85, 0), (0.1, 0.04), (0.09, 0.42), (0.7, 0.53), (1, 0.7), (0.8, 1)], (0.025, 0.045), (0.14, 0.23)),
    ([(0.4, 0), (0.75, 0.3), (0.93, 0.65), (1, 1)], (0.06, 0.14), (0.05, 0.11)),
    ([(0.5, 0), (0.9, 0.15), (1, 0.35), (0.8, 0.6), (0.4, 0.8), (0.55, 1)], (0.04, 0.1), (0.1, 0.32)),
    ([(0.95, 0), (1, 0.06), (0.3, 0.72), (0.3, 1)], (0.04, 0.07), (0.1, 0.2)),
    ([(0.88, 0), (1, 0.9), (1.05, 0.92), (1.05, 1)], (0.05, 0.12), (0.04, 0.12)),
]


def vessel(kit: Kit, spot: Spot, clear: bool, may_lie: bool = False) -> None:
    """A cup, bottle, jar, glass, bowl, vase, flask or tub."""
    shares, radii, heights = kit.pick(_VESSELS)
    radius, height = kit.between(*radii), kit.between(*heights)
    corners = np.array(shares) * (radius, height)
    corners[:, 0] *= kit.rng.uniform(0.93, 1.07, len(corners))
    levels = np.union1d(corners[:, 1], np.linspace(0, height, 16))
    wall = np.column_stack([np.interp(levels, corners[:, 1], corners[:, 0]), levels + 0.0006])
    if kit.chance(0.25):
        wall[::2, 0] *= 0.96
    squareness = kit.between(0.3, 1) if kit.chance(0.25) else 0
    spot = spot.at(yaw=kit.turn())
    lying = may_lie and height > 2 * radius and kit.chance(0.3)
    if lying:
        spot = spot.at(y=radius, z=-height / 2, lean=np.pi / 2)
    base = [(0, wall[0, 1]), (wall[0, 0] * 0.97, wall[0, 1])]
    if clear and kit.chance(0.5):
        rim = wall[-1] + np.array([(0.002, 0.001), (0.002, -0.002)])
        spot.put(lathe([*base, *wall, *rim], squareness), kit.glass())
    else:
        floor_m = height * (kit.between(0.3, 0.85) if clear and not lying and kit.chance(0.3) else 0.06)
        inside = wall[wall[:, 1] > floor_m][::-1] - (kit.between(0.001, 0.004), 0)
        hollow = [*inside.clip(0.0005), (inside[-1, 0] * 0.95, inside[-1, 1]), (0, inside[-1, 1])]
        opaque = kit.pick([kit.plastic, kit.plastic, kit.white, kit.metal, lambda: replace(kit.packet(), tile_m=0.15)])
        spot.put(lathe([*base, *wall, *hollow], squareness), kit.glass(Kind.SOLID_GLASS) if clear else opaque())
    if wall[-1, 0] < 0.6 * radius and kit.chance(0.5):
        cap = centred(2.2 * wall[-1, 0])
        spot.fill(kit.plastic(), cap, (height * 0.93, height * 1.03), cap, CYLINDER)
    if clear and len(shares) == 6 and kit.chance(0.12):
        spot.put(lathe(wall[4:8] + np.array([0.001, 0]), squareness), replace(kit.packet(), tile_m=0.1))


def heap(kit: Kit, spot: Spot, size_m: float) -> None:
    """Dropped clothes or a bag."""
    z, x = np.mgrid[-1:1:14j, -1:1:14j]
    rise = (1 - x**2 - z**2).clip(0) ** 0.5 * (1 + 0.3 * noise(kit.rng, 1.6, size=14)) * kit.between(0.3, 0.9)
    points = np.dstack([x * np.sqrt(1 - z**2 / 2), rise, z * np.sqrt(1 - x**2 / 2) * kit.between(0.5, 1)])
    spot.put(surface(points), kit.fabric(), size_m / 2)


def trinket(kit: Kit, spot: Spot, size_m: float) -> None:
    """Anything up to about `size_m` across."""
    choice, spot = kit.rng.random(), spot.at(yaw=kit.between(-0.8, 0.8))
    if kit.busy and kit.chance(0.1):
        plant(kit, spot, size_m * kit.between(1, 3))
    elif choice < 0.3 and (prop := kit.prop(SMALL_PROPS, size_m * 1.3, size_m / 5)):
        kit.place(prop, spot)
    elif choice < 0.55 and size_m < 0.4:
        vessel(kit, spot, clear=kit.chance(0.2))
    elif choice < 0.67:
        heap(kit, spot, size_m * kit.between(0.6, 1.4))
    elif choice < 0.74:
        across = size_m * kit.between(0.2, 0.7)
        spot.fill(
            kit.plastic(),
            centred(across),
            (0, across * kit.between(0.6, 1.1)),
            centred(across),
            kit.pick([BALL, CUSHION]),
        )
    else:
        level = 0.0
        for _ in range(kit.count(1, 3)):
            width, height, depth = size_m * kit.rng.uniform((0.4, 0.02, 0.15), (1, 0.8 if level == 0 else 0.2, 0.8))
            material = kit.pick([kit.packet, kit.packet, kit.plastic, kit.white])()
            spot.at(yaw=kit.between(-0.3, 0.3)).fill(material, centred(width), (level, level + height), centred(depth))
            level += height


def scatter(kit: Kit, spot: Spot, x: Span, z: Span, most_per_m2: float = 12, size_m: float = 0.25) -> None:
    """Strew a level surface with clutter."""
    area = (x[1] - x[0]) * (z[1] - z[0])
    for _ in range(min(kit.rng.poisson(max(area, 0) * most_per_m2 * kit.between(0.2, 1.3)), 14)):
        trinket(kit, spot.at(kit.between(*x), 0, kit.between(*z)), size_m)


def still_life(kit: Kit, spot: Spot, width: float, depth: float) -> None:
    """Glassware among other things on a table top, kept apart so that each one's outline is its own."""
    places: list[np.ndarray] = []
    for _ in range(kit.count(5, 14)):
        place = kit.rng.uniform(-0.5, 0.5, 2) * (min(width - 0.2, 0.8), min(depth - 0.2, 0.7))
        if all(np.linalg.norm(place - other) > 0.15 for other in places):
            places.append(place)
            here = spot.at(place[0], 0, place[1])
            if kit.chance(0.65):
                vessel(kit, here, clear=True, may_lie=True)
            else:
                trinket(kit, here, 0.18)
    spot.at(y=0.04).attract((0.4, 1.1), close_up=True)


def lamp(kit: Kit, spot: Spot, height: float) -> None:
    stem, radius = centred(kit.between(0.02, 0.08 if height < 1 else 0.03)), kit.between(0.1, 0.2)
    body, lit = kit.pick([kit.metal, kit.plastic, kit.wood])(), kit.chance(0.6)
    spot.fill(body, stem, (0, height - 0.2), stem, CYLINDER)
    spot.fill(body, centred(radius * 1.3), (0, 0.03), centred(radius * 1.3), CYLINDER)
    shade = Material(colour=kit.colour(0.4, 0.8, hue=0.1), glow=kit.between(0.3, 2) * lit)
    spot.put(lathe([(radius, height - 0.24), (radius * kit.between(0.5, 1), height)]), shade)
    if lit:
        spot.at(y=height - 0.06).light(kit.between(0.2, 1), (0.06, 0.08, 0.06))


def cloth(kit: Kit, spot: Spot, x: Span, y: Span, material: Material, fold_m: float = 0.04) -> None:
    """A curtain or towel that hangs in folds in front of the plane z = 0."""
    columns = int(np.clip((x[1] - x[0]) * 60, 12, 120))
    phase = np.cumsum(kit.rng.uniform(0.2, 1.3, columns))
    drop = np.linspace(1, 0, 5)[:, None]
    z = fold_m * (1.2 + np.sin(phase + drop * np.sin(phase / 3)) * (0.5 + drop / 2))
    spot.put(surface(np.dstack([*np.meshgrid(np.linspace(*x, columns), np.linspace(*y, 5)), z])), material)
