"""Procedural furniture. A piece is centred in x, stands on y = 0 and reaches from z = 0 to its depth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

import numpy as np

from glassdepth.rendering import decoys, fittings, objects, openwork, structure
from glassdepth.rendering.kit import Kit
from glassdepth.rendering.patterns import noise
from glassdepth.rendering.shapes import BALL, BOX, CUSHION, CYLINDER, PANE, lathe, surface
from glassdepth.rendering.stage import Material, Span, Spot, centred


@dataclass(frozen=True)
class Piece:
    """How to build a piece at any (width, height, depth) in its ranges, and which of the user's meshes may stand in."""

    build: Callable[[Kit, Spot, float, float, float], None] | None
    width_m: Span = (0, 0)
    height_m: Span = (0, 0)
    depth_m: Span = (0, 0)
    props: str = ""
    mirror_above: float = 0.1


def _cells(span: Span, cell_m: float, gap: float = 0.004) -> list[Span]:
    edges = np.linspace(*span, max(1, round((span[1] - span[0]) / cell_m)) + 1)
    return [(low + gap, high - gap) for low, high in pairwise(edges)]


def _legs(spot: Spot, material: Material, width: float, height: float, depth: float, thickness: float) -> None:
    for x in (thickness - width / 2, width / 2 - thickness):
        for z in (thickness, depth - thickness):
            spot.fill(material, centred(thickness, x), (0, height), centred(thickness, z))


def cupboard(kit: Kit, spot: Spot, width: float, height: float, depth: float, mirrored: float = 0.0) -> None:
    """A carcass with doors or drawers."""
    body, handle, plinth = kit.joinery(), kit.metal(), 0.08 * (depth > 0.36)
    if kit.tricky and kit.chance(0.08):
        body = replace(handle, roughness=kit.between(0.25, 0.5))
    spot.fill(body, centred(width), (plinth, height), (0, depth - 0.02))
    spot.fill(body, centred(width - 0.04), (0, plinth + 0.01), (0, depth - 0.07))
    drawers, panelled = height < 1.4 and depth > 0.36 and kit.chance(0.45), kit.chance(0.5)
    mirror = kit.mirror() if kit.chance(mirrored) else None
    for x in _cells(centred(width), kit.between(0.35, 0.7)):
        for y in _cells((plinth, height), 0.22 if drawers else 3):
            spot.fill(body, x, y, (depth - 0.02, depth))
            if mirror:
                inset = 0.05 * panelled
                spot.fill(mirror, (x[0] + inset, x[1] - inset), (y[0] + inset, y[1] - inset), (depth + 0.002, 3), PANE)
            if panelled:
                fittings.border(spot, body, x, y, (depth, depth + 0.008), 0.05)
            grip = centred(0.1, fmean(x)) if drawers else centred(0.02, x[1] - 0.035)
            spot.fill(handle, grip, centred(0.02 if drawers else 0.08, fmean(y)), (depth, depth + 0.03))
    if mirror:
        spot.at(y=height / 2, z=depth).attract(fittings.viewing_distance(width, height))


def dresser(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    cupboard(kit, spot, width, height, depth)
    top = spot.at(y=height)
    objects.scatter(kit, top, centred(width - 0.15), (0.1, depth - 0.08), 16)
    if kit.chance(0.4):
        objects.lamp(kit, top.at(kit.between(-0.35, 0.35) * width, z=depth / 2), kit.between(0.4, 0.7))
    elif width > 0.9 and kit.chance(0.3):
        fittings.screen(kit, top.at(y=0.3 * width * 0.8, z=depth / 2), width * 0.8)
    elif kit.chance(0.4):
        fittings.table_mirror(kit, top.at(z=depth / 2))


def wardrobe(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    cupboard(kit, spot, width, height, depth, mirrored=0.4)


def _worktop(kit: Kit, spot: Spot, width: float, height: float, depth: float, basin: bool) -> None:
    cupboard(kit, spot, width, height - 0.04, depth - 0.02)
    slab, top = kit.pick([kit.stone, kit.stone, kit.white, kit.wood])(), spot.at(y=height)
    top.fill(slab, centred(width + 0.03), (-0.04, 0), (0, depth))
    top.fill(slab, centred(width + 0.03), (0, 0.09), (0, 0.02))
    objects.scatter(kit, top, centred(width - 0.1), (0.07, 0.16 if basin else depth - 0.1), 50 if basin else 14, 0.2)
    if basin:
        tap, rim = kit.metal(), kit.pick([0.02, 0.02, 0.11])
        bowl = lathe([(0.2, 0), (0.215, rim), (0.19, rim), (0.12, 0.004), (0, 0.002)], kit.pick([0, 0, 0.6]))
        top.at(z=depth * 0.57).put(bowl, kit.white())
        top.fill(tap, centred(0.035), (0, rim + 0.12), (0.06, 0.095), CYLINDER)
        top.fill(tap, centred(0.03), (rim + 0.09, rim + 0.12), (0.06, 0.22), CUSHION)


def vanity(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    _worktop(kit, spot, width, height, depth, basin=True)


def kitchen_run(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    _worktop(kit, spot, width, 0.9, depth, basin=kit.chance(0.3))
    spot.fill(kit.pick([kit.tiles, kit.stone, kit.paint])(), centred(width), (0.9, 1.4), (0, 0.01))
    cupboard(kit, spot.at(y=1.4), width, height - 1.4, 0.34)


def shelves(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """Open shelves of books and goods, sometimes behind glass."""
    body, covers = kit.joinery(), [kit.pick([kit.plastic, kit.packet, kit.white])() for _ in range(8)]
    fittings.border(spot, body, centred(width), (0, height), (0, depth), 0.025)
    if kit.chance(0.75):
        spot.fill(body, centred(width), (0, height), (0, 0.015))
    for low, high in _cells((0.03, height), kit.between(0.28, 0.45)):
        spot.fill(body, centred(width - 0.05), (low - 0.02, low), (0, depth - 0.005))
        if kit.chance(0.4):
            objects.scatter(kit, spot.at(y=low), centred(width - 0.2), (0.1, depth - 0.1), 40, 0.2)
            continue
        for x in _cells(centred(width - 0.06), kit.pick([0.03, 0.045, 0.07, 0.2]), 0.001):
            if kit.chance(0.8):
                top = low + (high - low) * kit.between(0.5, 0.88)
                spot.fill(kit.pick(covers), x, (low, top), (0.02, depth * kit.between(0.7, 0.95)))
    if kit.chance(0.15):
        fittings.glazing(kit, spot.at(y=height / 2, z=depth + 0.02), width, height, body)
    elif kit.tricky:
        for x in _cells(centred(width), kit.between(0.35, 1), 0):
            fittings.border(spot, body, x, (0, height), (0.02, depth + 0.004), 0.02)


def rack(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    for level in openwork.rack_frame(kit, spot, width, height, depth):
        objects.scatter(kit, spot.at(y=level), centred(width - 0.15), (0.08, depth - 0.08), 25, 0.24)


def sideboard(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A table or counter with tall things on it."""
    top = _table(kit, spot, width, height, depth, kit.pick([kit.joinery, kit.stone, kit.fabric])())
    objects.scatter(kit, top, centred(width * 0.8), centred(depth * 0.7), 22)
    middle = top.at(kit.between(-0.3, 0.3) * width)
    kit.pick([openwork.plant, openwork.plant, objects.lamp])(kit, middle, kit.between(0.4, 1.0))


def chair(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    body = kit.joinery()
    _legs(spot, body, width, 0.43, depth, 0.035)
    spot.fill(kit.pick([body, kit.fabric()]), centred(width), (0.41, 0.48), (0, depth), CUSHION)
    spot.fill(body, centred(width), (height - 0.1, height), (0, 0.035))
    if kit.tricky and kit.chance(0.4):
        decoys.woven_back(kit, spot, width, height, body)
        return
    if kit.tricky and kit.chance(0.4):
        spot.fill(kit.fabric(), centred(width), (0.45, height + 0.1), (-0.04, 0.06), CUSHION)
    for x in _cells(centred(width), kit.pick([0.09, 0.2, 1]), 0.025):
        spot.fill(body, x, (0.45, height - 0.05), (0.005, 0.03))


def _table(kit: Kit, spot: Spot, width: float, height: float, depth: float, top: Material) -> Spot:
    shape = CYLINDER if kit.chance(0.15) else BOX
    inset = 0.17 if shape is CYLINDER else 0.02
    legs = kit.pick([kit.joinery, kit.metal])()
    _legs(
        spot.at(z=depth * inset),
        legs,
        width * (1 - 2 * inset),
        height - 0.02,
        depth * (1 - 2 * inset),
        kit.between(0.03, 0.07),
    )
    spot.fill(top, centred(width), (height - kit.between(0.015, 0.05), height), (0, depth), shape)
    return spot.at(y=height, z=depth / 2)


def table(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    top = _table(kit, spot, width, height, depth, kit.glass() if kit.chance(0.18) else kit.joinery())
    objects.scatter(kit, top, centred(width * 0.75), centred(depth * 0.7), 9)
    top.attract((1.2, 2.8))
    if kit.tricky and kit.chance(0.35):
        kit.pick([openwork.bouquet, openwork.bouquet, openwork.plant])(kit, top, kit.between(0.3, 0.8))


def _seat_along(kit: Kit, spot: Spot, width: float, depth: float, sides: list[int]) -> None:
    prop, seed = kit.prop("(living room|office|kitchen): .*(?<!arm)chair", 1.2), kit.count(0, 2**30)
    if kit.tricky and kit.chance(0.5):
        prop = None
    for side in sides:
        for x in _cells(centred(width), 0.7):
            seat = spot.at(fmean(x), z=depth / 2 + side * (depth / 2 + kit.between(-0.05, 0.25)))
            seat, same = (
                seat.at(yaw=np.pi * (side > 0) + kit.between(-0.4, 0.4)),
                Kit(np.random.default_rng(seed), kit.assets, "tricky" if kit.tricky else "plain"),
            )
            if prop:
                same.place(prop, seat)
            else:
                chair(same, seat.at(z=-0.22), 0.44, 0.92, 0.44)


def dining_set(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    table(kit, spot.at(z=0.3), width, height, depth - 0.6)
    _seat_along(kit, spot.at(z=0.3), width, depth - 0.6, [-1, 1])


def desk(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    top = _table(kit, spot, width, height, depth, kit.joinery())
    objects.scatter(kit, top, centred(width * 0.85), centred(depth * 0.7), 16)
    if kit.chance(0.7):
        fittings.screen(kit, top.at(y=0.27, z=-0.12, yaw=kit.between(-0.4, 0.4)), kit.between(0.4, 0.6))
        top.fill(kit.metal(), centred(0.07), (0, 0.25), (-0.17, -0.13))
    _seat_along(kit, spot, 0.7, depth, [1])


def laid_table(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    top = kit.pick([kit.wood, kit.wood, kit.white, kit.plastic, kit.stone, kit.fabric, kit.paint, kit.picture])()
    middle = _table(kit, spot, width, height, depth, top)
    objects.still_life(kit, middle, width, depth)
    if kit.chance(0.25):
        fittings.table_mirror(kit, middle.at(yaw=kit.turn()).at(z=-0.25))


def _pillows(kit: Kit, spot: Spot, width: float, share: float) -> None:
    for x in _cells(centred(width), 0.6, 0.04):
        if kit.chance(share):
            leaning = spot.at(fmean(x), lean=-kit.between(0.3, 1.1), roll=kit.between(-0.2, 0.2))
            leaning.fill(kit.fabric(), centred(x[1] - x[0]), (0, 0.42), centred(0.16), kit.pick([CUSHION, BALL]))


def bed(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    body, level = kit.joinery(), kit.between(0.45, 0.68)
    spot.fill(body, centred(width), (0, height), (0, 0.06))
    spot.fill(body, centred(width - 0.12), (0.05, level - 0.15), (0, depth - 0.06))
    z, x = np.mgrid[0:1.2:36j, -1.3:1.3:36j]
    overhang = np.hypot((np.abs(x) - 0.95).clip(0) / 0.35, (z - 0.97).clip(0) / 0.23).clip(0, 1)
    wrinkles = kit.between(0.004, 0.03) * noise(kit.rng, 1.8, size=36)
    ripple = 1 + overhang * noise(kit.rng, 1, size=36) * 0.015
    y = level + wrinkles - overhang**1.4 * level * kit.between(0.55, 0.95)
    spot.put(surface(np.dstack([x.clip(-1, 1) * ripple * width / 2, y, z.clip(0, 1) * ripple * depth])), kit.fabric())
    _pillows(kit, spot.at(y=level, z=0.42), width, 0.9)
    objects.scatter(kit, spot.at(y=level), centred(width - 0.4), (0.7, depth - 0.3), 2, 0.4)


def sofa(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    cover, arm = kit.fabric(), kit.between(0.12, 0.26)
    spot.fill(cover, centred(width - 0.06), (0.04, 0.3), (0.03, depth - 0.05))
    for side in (-1, 1):
        spot.fill(cover, centred(arm, side * (width - arm) / 2), (0.03, 0.64), (0, depth), CUSHION)
    for x in _cells(centred(width - 1.6 * arm), 0.7, -0.01):
        spot.fill(cover, x, (0.26, 0.48), (0.15, depth), CUSHION)
        spot.fill(cover, x, (0.2, height), (0, 0.32), CUSHION)
    _pillows(kit, spot.at(y=0.46, z=0.52), width - 2 * arm, 0.4)


def shower(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A tub or tray behind a glass screen or a curtain."""
    rim = kit.pick([0.1, 0.52])
    spot.fill(kit.tiles(), centred(width), (0, height), (0, 0.012))
    fittings.border(spot.at(lean=np.pi / 2), kit.white(), centred(width), (0, depth), (-rim, 0), 0.08)
    front = spot.at(z=depth - 0.04)
    if kit.chance(0.3 if kit.tricky else 0.5):
        fittings.glazing(kit, front.at(y=(height + rim) / 2), width, height - rim, kit.metal())
    else:
        objects.cloth(kit, front, (-width / 2, width * kit.between(-0.2, 0.5)), (0.2, height), kit.fabric())


def standing_mirror(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    leaning = spot.at(z=depth, lean=-np.arcsin((depth - 0.02) / height))
    fittings.framed(kit, leaning.at(y=height / 2), width, height, "mirror" if kit.chance(0.85) else "picture")


def partition(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    if kit.chance(0.75):
        fittings.glazing(kit, spot.at(y=height / 2, z=depth / 2), width, height, kit.pick([kit.metal, kit.joinery])())
    else:
        fittings.border(spot, kit.joinery(), centred(width), (0, height), centred(0.05, depth / 2), 0.05)


def clothes_rail(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    fittings.border(spot, kit.metal(), centred(width), (0, height), centred(0.03, depth / 2), 0.03)
    for x in _cells(centred(width - 0.1), 0.09):
        garment = spot.at(fmean(x), z=depth / 2, yaw=kit.between(-0.4, 0.4))
        garment.fill(
            kit.fabric(), centred(0.08), (height - kit.between(0.6, 1.2), height - 0.06), centred(depth), CUSHION
        )


def block(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    spot.fill(kit.wall(), centred(width), (0, height), (0, depth))


def floor_lamp(kit: Kit, spot: Spot, _width: float, height: float, depth: float) -> None:
    objects.lamp(kit, spot.at(z=depth / 2), height)


PIECES = {
    "dresser": Piece(
        dresser,
        (0.8, 1.8),
        (0.6, 1.25),
        (0.4, 0.55),
        "dresser|dressing table|tv stand|television cab|chest$|piano$|fireplace",
        0.45,
    ),
    "nightstand": Piece(dresser, (0.4, 0.6), (0.5, 0.7), (0.38, 0.45), "bedside|filing"),
    "wardrobe": Piece(wardrobe, (0.8, 2.2), (1.8, 2.25), (0.5, 0.65), "wardrobe|cupboard"),
    "vanity": Piece(vanity, (0.6, 1.7), (0.78, 0.9), (0.5, 0.6), "vanity|washbasin", 0.95),
    "kitchen": Piece(kitchen_run, (1.2, 3.0), (2.05, 2.3), (0.6, 0.65)),
    "island": Piece(vanity, (1.0, 2.2), (0.88, 0.95), (0.6, 1.0), "island$|lower cabinet"),
    "appliance": Piece(
        cupboard, (0.6, 0.9), (0.9, 1.9), (0.6, 0.7), "fridge|refrigerator|stove|cooker$|machine|freezer"
    ),
    "shelves": Piece(shelves, (0.6, 2.0), (0.9, 2.2), (0.28, 0.45), "bookcase|shelves"),
    "chair": Piece(chair, (0.4, 0.5), (0.8, 1.05), (0.4, 0.5), "(living room|office|kitchen): .*(chair|stool|puff)"),
    "coffee table": Piece(table, (0.6, 1.3), (0.35, 0.5), (0.5, 0.8), "coffee table|glass table"),
    "dining set": Piece(dining_set, (1.0, 2.2), (0.72, 0.78), (1.4, 1.7)),
    "desk": Piece(desk, (1.0, 1.9), (0.72, 0.78), (0.6, 0.8), "office: .*(desk|table)"),
    "laid table": Piece(laid_table, (0.8, 1.8), (0.55, 0.9), (0.7, 1.2)),
    "bed": Piece(bed, (1.0, 1.9), (0.8, 1.4), (1.9, 2.1), "bedroom: .*(bed$|crib|futon)", 0.15),
    "sofa": Piece(sofa, (0.9, 2.4), (0.75, 1.0), (0.8, 1.0), "living room: .*(sofa|couch|armchair)", 0.25),
    "shower": Piece(shower, (0.9, 1.7), (1.9, 2.1), (0.7, 0.85), "bath$|bathtub|shower stall"),
    "toilet": Piece(None, props="toilets|bidet"),
    "standing mirror": Piece(standing_mirror, (0.35, 0.95), (1.2, 1.95), (0.08, 0.3)),
    "partition": Piece(partition, (0.9, 2.6), (1.8, 2.3), (0.1, 0.12)),
    "clothes": Piece(clothes_rail, (0.7, 1.6), (1.4, 1.8), (0.4, 0.5), "hanging clothes|clothes (rack|horse|basket)"),
    "pillar": Piece(block, (0.25, 1.3), (4.5, 4.5), (0.25, 0.8), mirror_above=0),
    "lamp": Piece(floor_lamp, (0.35, 0.35), (1.3, 1.8), (0.35, 0.35)),
    "plant": Piece(None, props="living room: .*(plant|ficus|yucca|bamboo|tree)"),
    "pot plant": Piece(openwork.floor_plant, (0.4, 0.4), (0.7, 2.0), (0.4, 0.4)),
    "railing": Piece(openwork.railing, (1.0, 2.8), (0.85, 1.3), (0.1, 0.1), mirror_above=0),
    "rack": Piece(rack, (0.6, 1.6), (0.9, 2.1), (0.3, 0.55)),
    "sideboard": Piece(sideboard, (0.6, 1.6), (0.5, 0.95), (0.4, 0.9), mirror_above=0.5),
    "voile": Piece(decoys.hanging_voile, (0.7, 2.2), (2.3, 3.2), (0.12, 0.12), mirror_above=0),
    "stairs": Piece(structure.stairs, (2.2, 3.4), (1.8, 2.6), (0.8, 1.1), mirror_above=0),
    "column": Piece(structure.column, (0.3, 0.7), (5.5, 5.5), (0.7, 0.7), mirror_above=0),
    "aisle": Piece(structure.aisle, (2.0, 6.0), (1.3, 2.4), (0.5, 0.8), mirror_above=0),
    "low wall": Piece(block, (1.0, 2.6), (0.9, 1.5), (0.06, 0.2), mirror_above=0),
    "person": Piece(None, props="characters: (holding |mannequin )?(male|female|boy|girl)"),
    "oddment": Piece(None, props="^(?!doors|vehicles|exterior|characters|lights|stair)"),
}
