"""A paved square or courtyard among buildings, with café tables, bicycles, planters and people close by."""

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import (
    buildings,
    glasswork,
    ground,
    people,
    plants,
    roadside,
    tables,
    trees,
    vehicles,
    wirework,
)
from glassdepth.scenes.objects.tabletop import Tabletop
from glassdepth.scenes.shapes import DISC, lathe, tubes
from glassdepth.scenes.stage import Spot, cells, centred

_PROPS = "exterior: .*(chair|fountain|swing|seesaw|game|goal|hut|tent|wheelbarrow|lantern|table|palm|cypress)"


def build(kit: Kit, spot: Spot) -> None:
    spot.stage.outdoors = True
    width, depth, paving = kit.between(16, 45), kit.between(16, 45), ground.paving(kit)
    spot.stage.camera_area = centred(width - 1), centred(depth - 1)
    spot.fill(ground.grass(kit), centred(2 * ground.RADIUS_M), (-1, -0.03), centred(2 * ground.RADIUS_M), DISC)
    spot.fill(ground.wet(kit, paving) if kit.chance(0.3) else paving, centred(width + 3), (-0.5, 0), centred(depth + 3))
    for side, (length, across) in enumerate([(width, depth), (depth, width)] * 2):
        _side(kit, spot.at(yaw=side * np.pi / 2).at(z=-across / 2), length)
    spot.stage.features += spot.stage.subjects[::4][:4]
    free = Tabletop(kit, spot, min(width - 4, 22), min(depth - 4, 22), snug=0.3)
    for _ in range(kit.count(12, 24)):
        make = kit.pick([_cafe_table, _bicycles, _planter, _passers_by, _passers_by, _fixture, _fixture, _shade_tree])
        if place := free.claim(1.5):
            make(kit, place)
    for _ in range(6):
        if place := free.claim(0.5):
            place.at(y=kit.between(1.2, 1.8)).viewpoint((-0.25, 0.2))
    trees.skyline(kit, spot, kit.between(120, 300))


@own_stream
def _side(kit: Kit, spot: Spot, length: float) -> None:
    if kit.chance(0.7):
        for left, right in cells(centred(length), kit.between(8, 20), 0):
            front = spot.at((left + right) / 2, z=-kit.between(0, 1))
            buildings.building(kit, front, right - left, kit.pick([1, 2, 3, 4, 5, 8]), shop=kit.chance(0.6))
        return
    if kit.chance(0.4):
        glasswork.balustrade(kit, spot, length, 1.1, 0.1)
    else:
        roadside.boundary(kit, spot, length)
    for _ in range(kit.count(3, 8)):
        trees.tree(kit, spot.at(kit.between(-0.6, 0.6) * length, z=-kit.between(3, 35)))


@own_stream
def _cafe_table(kit: Kit, spot: Spot) -> None:
    tables.dining_set(kit, spot.at(z=-0.7), kit.between(0.7, 1.4), 0.74, 1.4)
    spot.at(y=0.8).feature((1.2, 3.5), (-0.5, -0.1))
    if kit.chance(0.5):
        spot.put(tubes([(0, 0, 0), (0, 2.6, 0)], 0.022), kit.metal())
        spot.put(lathe([(1.4, 2.05), (1.4, 2.15), (0, 2.6)], segments=8), kit.fabric())


@own_stream
def _bicycles(kit: Kit, spot: Spot) -> None:
    for z in np.arange(kit.count(1, 5)) * 0.5 - 1:
        wirework.bicycle(kit, spot.at(z=z, yaw=kit.between(-0.2, 0.2)))
    spot.at(y=0.5).feature((1.8, 3.5), (-0.4, 0))


@own_stream
def _planter(kit: Kit, spot: Spot) -> None:
    side, height = kit.between(0.7, 2), kit.between(0.3, 0.6)
    spot.fill(kit.pick([kit.concrete, kit.bricks, kit.wood])(), centred(side), (0, height), centred(side))
    spot.fill(ground.earth(kit), centred(side - 0.2), (0, height + 0.01), centred(side - 0.2))
    roots = kit.rng.uniform((-0.4, 0, -0.4), (0.4, 0, 0.4), (round(40 * side), 3)) * side
    ground.flowers(kit, spot.at(y=height), roots, kit.between(0.2, 0.6))
    plants.tuft(kit, spot.at(y=height), kit.between(0.5, 1.2), plants.green(kit))
    spot.at(y=height + 0.3).feature((1.2, 3), (-0.5, 0))


@own_stream
def _passers_by(kit: Kit, spot: Spot) -> None:
    for x in np.arange(kit.count(1, 2)) * 0.75:
        people.person(kit, spot.at(x, yaw=kit.between(-0.8, 0.8)))
    spot.at(y=1.25).feature((1.2, 4.5), (-0.15, 0.05), 1.5)


@own_stream
def _fixture(kit: Kit, spot: Spot) -> None:
    if kit.chance(0.4) and (prop := kit.prop(_PROPS, 12)):
        kit.place(prop, spot)
    else:
        kit.pick([roadside.street_lamp, roadside.bench, roadside.oddment, roadside.shelter, vehicles.car])(kit, spot)


@own_stream
def _shade_tree(kit: Kit, spot: Spot) -> None:
    trees.broadleaf(kit, spot, kit.between(4, 10))
