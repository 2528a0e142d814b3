"""Tables and the chairs at them. Each is a piece as `furniture` describes them."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import clutter, decoys, fittings, plants
from glassdepth.scenes.objects.tabletop import Tabletop
from glassdepth.scenes.objects.vessels import HOUSEHOLD
from glassdepth.scenes.shapes import BOX, CUSHION, DISC
from glassdepth.scenes.stage import Material, Spot, cells, centred


def _legs(spot: Spot, material: Material, width: float, height: float, depth: float, thickness: float) -> None:
    for x in (thickness - width / 2, width / 2 - thickness):
        for z in (thickness, depth - thickness):
            spot.fill(material, centred(thickness, x), (0, height), centred(thickness, z))


@own_stream
def chair(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    body = kit.joinery()
    _legs(spot, body, width, 0.43, depth, 0.035)
    spot.fill(kit.pick([body, kit.fabric()]), centred(width), (0.41, 0.48), (0, depth), CUSHION)
    spot.fill(body, centred(width), (height - 0.1, height), (0, 0.035))
    if kit.chance(0.25):
        decoys.woven_back(kit, spot, width, height, body)
        return
    if kit.chance(0.25):
        spot.fill(kit.fabric(), centred(width), (0.45, height + 0.1), (-0.04, 0.06), CUSHION)
    for x in cells(centred(width), kit.pick([0.09, 0.2, 1]), 0.025):
        spot.fill(body, x, (0.45, height - 0.05), (0.005, 0.03))


@own_stream
def bare_table(kit: Kit, spot: Spot, width: float, height: float, depth: float, top: Material) -> Spot:
    """Returns the middle of its top, of which at least 0.7 of the width and of the depth can be used."""
    shape = DISC if kit.chance(0.2) else BOX
    inset = 0.17 if shape is DISC else 0.02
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


def table_finish(kit: Kit) -> Material:
    finish = kit.pick(
        [kit.wood] * 4 + [kit.white, kit.white, kit.plastic, kit.stone, kit.fabric, kit.paint, kit.metal]
    )()
    return replace(finish, wear=kit.between(0, 0.5) ** 2, bump=finish.bump / 3)


@own_stream
def table(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    top = bare_table(kit, spot, width, height, depth, kit.glass() if kit.chance(0.18) else kit.joinery())
    clutter.scatter(kit, top, centred(width * 0.75), centred(depth * 0.7), 9)
    top.attract((1.2, 2.8))
    if kit.chance(0.25):
        kit.pick([plants.bouquet, plants.bouquet, plants.plant])(kit, top, kit.between(0.3, 0.8))


@own_stream
def sideboard(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A table or counter with tall things on it."""
    top = bare_table(kit, spot, width, height, depth, kit.pick([kit.joinery, kit.stone, kit.fabric])())
    clutter.scatter(kit, top, centred(width * 0.8), centred(depth * 0.7), 22)
    middle = top.at(kit.between(-0.3, 0.3) * width)
    kit.pick([plants.plant, plants.plant, clutter.lamp])(kit, middle, kit.between(0.4, 1.0))


def _seat_along(kit: Kit, spot: Spot, width: float, depth: float, sides: list[int]) -> None:
    prop = kit.prop("(living room|office|kitchen): .*(?<!arm)chair", 1.2) if kit.chance(0.65) else None
    model = kit.fork("chairs")
    for side in sides:
        for x in cells(centred(width), 0.7):
            seat = spot.at(fmean(x), z=depth / 2 + side * (depth / 2 + kit.between(-0.05, 0.25)))
            seat = seat.at(yaw=np.pi * (side > 0) + kit.between(-0.4, 0.4))
            if prop:
                model.rewound().place(prop, seat)
            else:
                chair(model.rewound(), seat.at(z=-0.22), 0.44, 0.92, 0.44)


@own_stream
def dining_set(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    table(kit, spot.at(z=0.3), width, height, depth - 0.6)
    _seat_along(kit, spot.at(z=0.3), width, depth - 0.6, [-1, 1])


@own_stream
def desk(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    top = bare_table(kit, spot, width, height, depth, kit.joinery())
    clutter.scatter(kit, top, centred(width * 0.85), centred(depth * 0.7), 16)
    if kit.chance(0.7):
        fittings.screen(kit, top.at(y=0.27, z=-0.12, yaw=kit.between(-0.4, 0.4)), kit.between(0.4, 0.6))
        top.fill(kit.metal(), centred(0.07), (0, 0.25), (-0.17, -0.13))
    _seat_along(kit, spot, 0.7, depth, [1])


@own_stream
def laid_table(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    middle = bare_table(kit, spot, width, height, depth, table_finish(kit))
    things = Tabletop(kit, middle, 0.7 * width, 0.7 * depth, 0.3)
    things.set_vessels(HOUSEHOLD, kit.count(3, 9), 0.7)
    things.set_trinkets(kit.count(1, 4))
    middle.attract((0.9, 2))
