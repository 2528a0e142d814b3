"""Books, toys, fruit and stationery. Each stands on its spot and keeps within about `size_m` of width."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.shapes import BALL, BOX, CUSHION, CYLINDER, lathe, lump, tubes
from glassdepth.scenes.stage import Material, Spot, centred

_PAPER = Material(colour=(0.8, 0.78, 0.7))


def _book(kit: Kit, spot: Spot, height: float, thickness: float) -> None:
    """It lies on its spot, with its spine toward +z."""
    cover, x, z = kit.pick([kit.packet, kit.packet, kit.plastic])(), centred(height), centred(0.7 * height)
    spot.fill(_PAPER, centred(height - 0.006), (0.001, thickness - 0.001), centred(0.7 * height - 0.006))
    for y in ((0, 0.002), (thickness - 0.002, thickness)):
        spot.fill(cover, x, y, z)
    spot.fill(cover, x, (0, thickness), (z[1] - 0.002, z[1] + 0.001))


@own_stream
def books(kit: Kit, spot: Spot, size_m: float) -> None:
    """A pile or a row."""
    upright, level = kit.chance(0.4), 0.0
    for _ in range(kit.count(1, 7)):
        height, thickness = kit.between(0.17, float(np.clip(size_m, 0.18, 0.3))), kit.between(0.01, 0.04)
        if upright:
            _book(kit, spot.at(0.08 - level, height / 2, roll=np.pi / 2), height, thickness)
        else:
            _book(kit, spot.at(y=level, yaw=kit.between(-0.3, 0.3)), height, thickness)
        level += thickness


@own_stream
def fruit(kit: Kit, spot: Spot, size_m: float) -> None:
    colour = kit.pick([(0.5, 0.03, 0.02), (0.8, 0.25, 0.02), (0.35, 0.5, 0.05), (0.8, 0.6, 0.05)])
    skin, shape = kit.patterned("foliage", colour, 0.2, coat=0.8), lump(kit.rng, 0.07, 9)
    radius = kit.between(0.028, 0.042)
    for index in range(kit.count(1, 3) if size_m > 0.14 else 1):
        spot.at(yaw=2.1 * index).at(1.15 * radius, radius, lean=kit.turn()).put(shape, skin, radius)


@own_stream
def soft_toy(kit: Kit, spot: Spot, size_m: float) -> None:
    fur = replace(kit.patterned("speckle", kit.pick([kit.bright, kit.plastic])().colour, 0.15), bump=0.6, wear_m=0.5)
    shape, unit, limb = lump(kit.rng, 0.12, 9), size_m * kit.between(0.25, 0.4), kit.between(0.3, 0.45)
    spot.at(y=0.9 * unit).put(shape, fur, unit)
    spot.at(y=2.3 * unit, z=0.1 * unit).put(shape, fur, 0.72 * unit)
    for side in (-1, 1):
        for x, y, z, radius in ((0.6, 0.35, 1, limb), (1, 1.3, 0.4, limb), (0.55, 2.9, 0, 0.27)):
            spot.at(side * x * unit, y * unit, z * unit).put(shape, fur, radius * unit)
        spot.at(side * 0.25 * unit, 2.45 * unit, 0.75 * unit).put(shape, BLACK, 0.08 * unit)


@own_stream
def blocks(kit: Kit, spot: Spot, size_m: float) -> None:
    for _ in range(kit.count(2, 6)):
        place, level = spot.at(yaw=kit.turn()).at(kit.between(0, 0.4) * size_m), 0.0
        for _ in range(kit.count(1, 3)):
            width, height, depth = kit.rng.uniform(0.02, 0.06, 3)
            shape = kit.pick([BOX, BOX, CYLINDER])
            place.fill(kit.bright(), centred(width), (level, level + height), centred(depth), shape)
            level += height


@own_stream
def pen_pot(kit: Kit, spot: Spot, _size_m: float) -> None:
    """Pencils, brushes or kitchen tools."""
    radius, height = kit.between(0.035, 0.055), kit.between(0.09, 0.14)
    spot.put(lathe([(radius, 0), (radius, height)]), kit.pick([kit.plastic, kit.metal, kit.white])())
    for _ in range(kit.count(3, 9)):
        stick, length = spot.at(yaw=kit.turn(), lean=kit.between(0.05, 0.3)), height * kit.between(1.4, 2.4)
        material = kit.pick([kit.bright, kit.wood, kit.metal])()
        stick.put(tubes([(0, 0, 0), (0, length, 0)], 0.004), material)
        if kit.chance(0.3):
            stick.fill(material, centred(0.04), centred(0.06, length), centred(0.008), BALL)


@own_stream
def tin(kit: Kit, spot: Spot, size_m: float) -> None:
    """A can, a roll or a pot of paint."""
    across = min(size_m, kit.between(0.055, 0.12))
    height = across * kit.between(0.5, 2.2)
    spot.fill(kit.metal(), centred(across), (0, height), centred(across), CYLINDER)
    label = lathe([(across / 2 + 0.001, 0.003), (across / 2 + 0.001, height - 0.003)])
    spot.put(label, replace(kit.packet(), tile_m=height))


@own_stream
def gadget(kit: Kit, spot: Spot, size_m: float) -> None:
    """A case, a remote control or a charger, perhaps trailing its cable."""
    width, height, depth = size_m * kit.rng.uniform((0.25, 0.06, 0.4), (0.6, 0.3, 0.9))
    body = kit.pick([BLACK, BLACK, kit.white(), kit.plastic()])
    spot.fill(body, centred(width), (0, height), centred(depth), CUSHION)
    if kit.chance(0.4):
        bearing = kit.rng.normal(0.25, 0.35, 16).cumsum()
        path = np.column_stack([np.sin(bearing), 0 * bearing, np.cos(bearing)]).cumsum(0) * size_m / 8
        spot.at(y=0.003).put(tubes(path, 0.0025, 5), body)


MAKERS = (books, books, fruit, soft_toy, blocks, pen_pot, tin, tin, gadget, gadget)
