"""Buildings. The front is centred in x on the plane z = 0 and faces +z; the rest lies behind it."""

from dataclasses import dataclass, replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.objects import fittings, glasswork, people, storage, structure, wirework
from glassdepth.scenes.shapes import PANE, Mesh, facets
from glassdepth.scenes.stage import Kind, Material, Span, Spot, cells, centred

_WALL_M = 0.25
_DETAILED_M = 55
_SHOP_M = 3.6


@dataclass(frozen=True)
class _Facade:
    wall: Material
    frame: Material
    glass: Material
    storey_m: float
    bay_m: float
    window_share: float
    window_y: Span
    balconies: bool


def _facade(kit: Kit, office: bool) -> _Facade:
    render = replace(kit.patterned("plaster", kit.colour(0.5, 0.55), 2), wear=kit.between(0.15, 0.5), wear_m=20)
    boards = replace(kit.patterned("boards", kit.colour(0.5, 0.5), 0), tile_m=2)
    ashlar = replace(kit.patterned("tiles", kit.colour(0.3, 0.55, 0.1), 3.5), wear=0.5)
    wall = kit.pick(
        [render, render, render, kit.bricks(), kit.bricks(), ashlar, kit.concrete(), ashlar if office else boards]
    )
    frame, shade = kit.pick([kit.white(), kit.white(), BLACK]), kit.between(0.5, 0.9)
    glass = Material(
        Kind.THIN_GLASS, (0.85 * shade, 0.95 * shade, shade), refractive_index=kit.between(1.5, 2.4 if office else 1.8)
    )
    if office:
        return _Facade(wall, frame, glass, 3.5, kit.between(1.4, 2.6), 0.94, (kit.pick([0.15, 0.9]), 3.2), False)
    window_y = (kit.between(0.7, 1), kit.between(2.1, 2.45))
    return _Facade(
        wall,
        frame,
        glass,
        kit.between(2.8, 3.3),
        kit.between(2, 3.2),
        kit.between(0.38, 0.6),
        window_y,
        kit.chance(0.3),
    )


def _face(kit: Kit, spot: Spot, style: _Facade, width: float, storeys: int) -> None:
    """A wall with windows set into it, above the spot."""
    z, height, near = (-_WALL_M, 0), storeys * style.storey_m, spot.range_m < _DETAILED_M
    bays = cells(centred(width - 0.5), style.bay_m, style.bay_m * (1 - style.window_share) / 2)
    rows = [(level + style.window_y[0], level + style.window_y[1]) for level in np.arange(storeys) * style.storey_m]
    for x in np.reshape([-width / 2, *np.ravel(bays), width / 2], (-1, 2)):
        spot.fill(style.wall, tuple(x), (0, height), z)
    for y in np.reshape([0, *np.ravel(rows), height], (-1, 2)):
        spot.fill(style.wall, centred(width - 0.01), tuple(y), (-_WALL_M, -0.01))
    spot.fill(style.glass, centred(width - 0.3), (0, height), (-0.14, 1), PANE)
    blinds = [Material(colour=kit.colour(0.3, 0.6)), Material(colour=(0.9, 0.7, 0.4), glow=0.3)]
    for low, high in rows if spot.range_m < 2 * _DETAILED_M else ():
        for left, right in bays:
            if kit.chance(0.5):
                spot.fill(kit.pick(blinds), (left, right), (kit.between(low - 0.5, high), high), (-0.22, 1), PANE)
            if not near:
                continue
            middle = (left + right) / 2
            fittings.border(spot, style.frame, (left, right), (low, high), (-0.16, -0.1), 0.06)
            spot.fill(style.frame, centred(0.06, middle), (low, high), (-0.16, -0.11))
            spot.fill(style.frame, (left - 0.06, right + 0.06), (low - 0.07, low + 0.005), (-0.1, 0.06))
            if style.balconies and low > 2 and round(middle / style.bay_m) % 2:
                balcony = spot.at(middle, low - style.window_y[0])
                balcony.fill(style.wall, centred(style.bay_m), (-0.15, 0), (0, 1))
                wirework.grille(balcony.at(z=0.97), style.frame, style.bay_m, 1, (0.13, 2), 0.025)


@own_stream
def building(kit: Kit, spot: Spot, width: float, storeys: int, shop: bool = False) -> None:
    """A house, a block of flats or, if it is tall, offices."""
    office = storeys > 6 or (storeys > 2 and kit.chance(0.15))
    style, depth, base = (
        _facade(kit, office),
        kit.between(8, 12) + storeys / 2,
        _SHOP_M if shop else kit.between(0.2, 0.7),
    )
    top, middle = base + storeys * style.storey_m, spot.at(z=-depth / 2)
    for side, (length, across) in enumerate([(width, depth), (depth, width)] * 2):
        face = middle.at(yaw=side * np.pi / 2).at(y=base, z=across / 2 - 0.002 * (side % 2))
        if side == 0 or (face.to_world[:3, 2] @ face.position < 0 and kit.chance(0.7)):
            _face(kit, face, style, length, storeys)
        else:
            face.fill(style.wall, centred(length - 0.01), (0, top - base), (-_WALL_M, 0))
    middle.fill(Material(colour=kit.grey(0.03, 0.2)), centred(width - 2), (base, top), centred(depth - 2))
    middle.fill(style.wall, centred(width + 0.12), (base - 0.2, base + 0.01), centred(depth + 0.12))
    middle.fill(kit.pick([style.wall, style.frame]), centred(width + 0.5), (top, top + 0.25), centred(depth + 0.5))
    if shop:
        _shop(kit, spot, style.wall, width, depth)
    else:
        middle.fill(kit.concrete(), centred(width + 0.04), (-3, base - 0.2), centred(depth + 0.04))
        door = spot.at(kit.between(-0.35, 0.35) * width)
        door.fill(kit.plastic(), centred(1), (0.15, 2.25), (0, 0.09))
        fittings.border(door, style.frame, centred(1.3), (0, 2.4), (0, 0.14), 0.15)
    if not office and kit.chance(0.7):
        _roof(kit, middle.at(y=top + 0.25), style.wall, width, depth)


def _roof(kit: Kit, spot: Spot, wall: Material, width: float, depth: float) -> None:
    if width < 11 and kit.chance(0.4):
        spot, width, depth = spot.at(yaw=np.pi / 2), depth, width
    rise = depth * kit.between(0.2, 0.45)
    tiles = replace(kit.patterned("boards", kit.pick([(0.3, 0.1, 0.05), kit.grey(0.05, 0.15)]), 3), wear=0.6)
    slopes = [[(x, 0, -depth / 2 - 0.3), (x, rise, 0), (x, 0, depth / 2 + 0.3)] for x in centred(width + 0.5)]
    spot.put(facets(slopes), tiles)
    gables = [[(x, 0, -depth / 2), (x, rise, 0), (x, 0, depth / 2)] for x in centred(width)]
    spot.put(Mesh(np.array(gables, np.float32)), wall)
    spot.fill(wall, centred(0.6, kit.between(-0.4, 0.4) * width), (0, rise + 0.8), (0.4, 1.2))


@own_stream
def _shop(kit: Kit, spot: Spot, wall: Material, width: float, depth: float) -> None:
    """A lit room behind a glass front, under a sign and perhaps an awning."""
    inside, glow, x = kit.between(2.5, 5), kit.between(0.1, 0.45) ** 2, centred(width - 1)
    for pier in ((-width / 2, x[0]), (x[1], width / 2)):
        spot.fill(wall, pier, (0, _SHOP_M - 0.2), (-depth, 0))
    spot.fill(
        replace(kit.patterned("collage", (0.8, 0.8, 0.8), 2.5), glow=glow), x, (0, _SHOP_M - 0.2), (-depth, -inside)
    )
    spot.fill(replace(kit.floor(), glow=glow), x, (0, 0.16), (-inside, 0))
    spot.fill(Material(colour=(0.8, 0.75, 0.65), glow=3 * glow), x, (2.9, 3), (-inside, -0.3))
    spot.fill(kit.plastic(), x, (2.8, _SHOP_M - 0.2), (-0.3, 0.08))
    spot.fill(
        replace(kit.patterned("sign", (0.85, 0.85, 0.85), 0), glow=glow),
        centred(min(4, width - 2)),
        (2.85, 3.35),
        (0.09, 1),
        PANE,
    )
    glasswork.glass_front(kit, spot.at(y=0.16, z=-0.25), width - 1, 2.64, 0.1)
    if kit.chance(0.35):
        spot.at(y=2.8, lean=0.35).fill(
            kit.patterned("stripes", kit.colour(0.5, 0.6), 1), x, (0, 0.03), (0, kit.between(1, 1.8))
        )
    if spot.range_m < 22:
        spot.at(y=2.6, z=-1).light(4, (width / 2, 0, 1))
        for left, right in cells(x, 3, 0.4):
            display = spot.at((left + right) / 2, 0.16, -kit.between(1.1, 2))
            kit.pick([storage.clothes_rail, structure.aisle, people.person])(kit, display, right - left, 1.6, 0.5)
