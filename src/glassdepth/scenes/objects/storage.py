"""Cupboards, worktops and shelves. Each is a piece as `furniture` describes them."""

from dataclasses import replace
from statistics import fmean

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import clutter, fittings, openwork
from glassdepth.scenes.shapes import CUSHION, CYLINDER, PANE, lathe
from glassdepth.scenes.stage import Spot, cells, centred


@own_stream
def cupboard(kit: Kit, spot: Spot, width: float, height: float, depth: float, mirrored: float = 0.0) -> None:
    """A carcass with doors or drawers."""
    body, handle, plinth = kit.joinery(), kit.metal(), 0.08 * (depth > 0.36)
    if kit.chance(0.06):
        body = replace(handle, roughness=kit.between(0.25, 0.5))
    spot.fill(body, centred(width), (plinth, height), (0, depth - 0.02))
    spot.fill(body, centred(width - 0.04), (0, plinth + 0.01), (0, depth - 0.07))
    drawers, panelled = height < 1.4 and depth > 0.36 and kit.chance(0.45), kit.chance(0.5)
    mirror = kit.mirror() if kit.chance(mirrored) else None
    for x in cells(centred(width), kit.between(0.35, 0.7)):
        for y in cells((plinth, height), 0.22 if drawers else 3):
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


@own_stream
def dresser(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    cupboard(kit, spot, width, height, depth)
    top = spot.at(y=height)
    clutter.scatter(kit, top, centred(width - 0.15), (0.1, depth - 0.08), 16)
    if kit.chance(0.4):
        clutter.lamp(kit, top.at(kit.between(-0.35, 0.35) * width, z=depth / 2), kit.between(0.4, 0.7))
    elif width > 0.9 and kit.chance(0.3):
        fittings.screen(kit, top.at(y=0.3 * width * 0.8, z=depth / 2), width * 0.8)
    elif kit.chance(0.4):
        fittings.table_mirror(kit, top.at(z=depth / 2))


@own_stream
def wardrobe(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    cupboard(kit, spot, width, height, depth, mirrored=0.4)


def _worktop(kit: Kit, spot: Spot, width: float, height: float, depth: float, basin: bool) -> None:
    cupboard(kit, spot, width, height - 0.04, depth - 0.02)
    slab, top = kit.pick([kit.stone, kit.stone, kit.white, kit.wood])(), spot.at(y=height)
    top.fill(slab, centred(width + 0.03), (-0.04, 0), (0, depth))
    top.fill(slab, centred(width + 0.03), (0, 0.09), (0, 0.02))
    clutter.scatter(kit, top, centred(width - 0.1), (0.07, 0.16 if basin else depth - 0.1), 50 if basin else 14, 0.2)
    if basin:
        tap, rim = kit.metal(), kit.pick([0.02, 0.02, 0.11])
        bowl = lathe([(0.2, 0), (0.215, rim), (0.19, rim), (0.12, 0.004), (0, 0.002)], kit.pick([0, 0, 0.6]))
        top.at(z=depth * 0.57).put(bowl, kit.white())
        top.fill(tap, centred(0.035), (0, rim + 0.12), (0.06, 0.095), CYLINDER)
        top.fill(tap, centred(0.03), (rim + 0.09, rim + 0.12), (0.06, 0.22), CUSHION)


@own_stream
def vanity(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    _worktop(kit, spot, width, height, depth, basin=True)


@own_stream
def kitchen_run(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    _worktop(kit, spot, width, 0.9, depth, basin=kit.chance(0.3))
    spot.fill(kit.pick([kit.tiles, kit.stone, kit.paint])(), centred(width), (0.9, 1.4), (0, 0.01))
    cupboard(kit, spot.at(y=1.4), width, height - 1.4, 0.34)


@own_stream
def shelves(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """Open shelves of books and goods, sometimes behind glass."""
    body, covers = kit.joinery(), [kit.pick([kit.plastic, kit.packet, kit.white])() for _ in range(8)]
    fittings.border(spot, body, centred(width), (0, height), (0, depth), 0.025)
    if kit.chance(0.75):
        spot.fill(body, centred(width), (0, height), (0, 0.015))
    for low, high in cells((0.03, height), kit.between(0.28, 0.45)):
        spot.fill(body, centred(width - 0.05), (low - 0.02, low), (0, depth - 0.005))
        if kit.chance(0.4):
            clutter.scatter(kit, spot.at(y=low), centred(width - 0.2), (0.1, depth - 0.1), 40, 0.2)
            continue
        for x in cells(centred(width - 0.06), kit.pick([0.03, 0.045, 0.07, 0.2]), 0.001):
            if kit.chance(0.8):
                top = low + (high - low) * kit.between(0.5, 0.88)
                spot.fill(kit.pick(covers), x, (low, top), (0.02, depth * kit.between(0.7, 0.95)))
    if kit.chance(0.15):
        fittings.glazing(kit, spot.at(y=height / 2, z=depth + 0.02), width, height, body)
    elif kit.chance(0.5):
        for x in cells(centred(width), kit.between(0.35, 1), 0):
            fittings.border(spot, body, x, (0, height), (0.02, depth + 0.004), 0.02)


@own_stream
def rack(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    for level in openwork.rack_frame(kit, spot, width, height, depth):
        clutter.scatter(kit, spot.at(y=level), centred(width - 0.15), (0.08, depth - 0.08), 25, 0.24)


@own_stream
def clothes_rail(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    fittings.border(spot, kit.metal(), centred(width), (0, height), centred(0.03, depth / 2), 0.03)
    for x in cells(centred(width - 0.1), 0.09):
        garment = spot.at(fmean(x), z=depth / 2, yaw=kit.between(-0.4, 0.4))
        garment.fill(
            kit.fabric(), centred(0.08), (height - kit.between(0.6, 1.2), height - 0.06), centred(depth), CUSHION
        )
