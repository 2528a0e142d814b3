"""Lamps, cloth and the small things that lie about. Each stands on its spot."""

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import knickknacks, wirework
from glassdepth.scenes.objects.plants import plant
from glassdepth.scenes.objects.vessels import HOUSEHOLD, Vessel
from glassdepth.scenes.patterns import noise
from glassdepth.scenes.shapes import BALL, CUSHION, CYLINDER, lathe, surface
from glassdepth.scenes.stage import Material, Span, Spot, centred

SMALL_PROPS = "^(?!doors|vehicles|exterior|characters|lights)(?!.*(plug|switch|socket|wall|ring|bill|cook|hood|frame))"


@own_stream
def heap(kit: Kit, spot: Spot, size_m: float) -> None:
    """Dropped clothes or a bag."""
    z, x = np.mgrid[-1:1:14j, -1:1:14j]
    rise = (1 - x**2 - z**2).clip(0) ** 0.5 * (1 + 0.3 * noise(kit.rng, 1.6, size=14)) * kit.between(0.3, 0.9)
    points = np.dstack([x * np.sqrt(1 - z**2 / 2), rise, z * np.sqrt(1 - x**2 / 2) * kit.between(0.5, 1)])
    spot.put(surface(points), kit.fabric(), size_m / 2)


@own_stream
def trinket(kit: Kit, spot: Spot, size_m: float) -> None:
    """Anything up to about `size_m` across."""
    choice, spot = kit.rng.random(), spot.at(yaw=kit.between(-0.8, 0.8))
    if kit.chance(0.06):
        plant(kit, spot, size_m * kit.between(1, 2.5))
    elif choice < 0.3 and (prop := kit.prop(SMALL_PROPS, size_m * 1.3, size_m / 5)):
        kit.place(prop, spot)
    elif choice < 0.5 and size_m < 0.4:
        Vessel(kit, HOUSEHOLD).build(spot, clear=kit.chance(0.25))
    elif choice < 0.66:
        kit.pick(knickknacks.MAKERS)(kit, spot, size_m)
    elif choice < 0.7:
        wirework.basket(kit, spot, size_m)
    elif choice < 0.78:
        heap(kit, spot, size_m * kit.between(0.6, 1.4))
    elif choice < 0.82:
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


@own_stream
def scatter(kit: Kit, spot: Spot, x: Span, z: Span, most_per_m2: float = 12, size_m: float = 0.25) -> None:
    """Strew a level surface with clutter."""
    area = (x[1] - x[0]) * (z[1] - z[0])
    for _ in range(min(kit.rng.poisson(max(area, 0) * most_per_m2 * kit.between(0.2, 1.3)), 14)):
        trinket(kit, spot.at(kit.between(*x), 0, kit.between(*z)), size_m)


@own_stream
def lamp(kit: Kit, spot: Spot, height: float) -> None:
    stem, radius = centred(kit.between(0.02, 0.08 if height < 1 else 0.03)), kit.between(0.1, 0.2)
    body, lit = kit.pick([kit.metal, kit.plastic, kit.wood])(), kit.chance(0.6)
    spot.fill(body, stem, (0, height - 0.2), stem, CYLINDER)
    spot.fill(body, centred(radius * 1.3), (0, 0.03), centred(radius * 1.3), CYLINDER)
    shade = Material(colour=kit.colour(0.4, 0.8, hue=0.1), glow=kit.between(0.3, 2) * lit)
    spot.put(lathe([(radius, height - 0.24), (radius * kit.between(0.5, 1), height)]), shade)
    if lit:
        spot.at(y=height - 0.06).light(kit.between(0.2, 1), (0.06, 0.08, 0.06))


@own_stream
def cloth(kit: Kit, spot: Spot, x: Span, y: Span, material: Material, fold_m: float = 0.04) -> None:
    """A curtain or towel that hangs in folds in front of the plane z = 0."""
    columns = int(np.clip((x[1] - x[0]) * 60, 12, 120))
    phase = np.cumsum(kit.rng.uniform(0.2, 1.3, columns))
    drop = np.linspace(1, 0, 5)[:, None]
    z = fold_m * (1.2 + np.sin(phase + drop * np.sin(phase / 3)) * (0.5 + drop / 2))
    spot.put(surface(np.dstack([*np.meshgrid(np.linspace(*x, columns), np.linspace(*y, 5)), z])), material)
