"""A road through a town or a suburb, seen from a car or from the pavement."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import buildings, ground, roadside, trees, vehicles, wirework
from glassdepth.scenes.road import EXTENT_M, KERB_M, Road, carriageway
from glassdepth.scenes.shapes import DISC
from glassdepth.scenes.stage import Span, Spot, centred

_PARKING_M = 2.1


def build(kit: Kit, spot: Spot) -> None:
    spot.stage.outdoors, spot.stage.camera_area = True, (centred(50), centred(60))
    road = Road(spot, kit.pick([-1, 1]) * kit.pick([kit.between(130, 400), kit.between(400, 1500), 5000]))
    lanes, lane_m, parking_m = kit.pick([2, 2, 2, 3, 4]), kit.between(2.8, 3.6), kit.pick([0.2, _PARKING_M, _PARKING_M])
    kerb, rained, winter = lanes * lane_m / 2 + parking_m, kit.chance(0.15), kit.chance(0.12)
    spot.fill(ground.grass(kit), centred(2 * ground.RADIUS_M), (-1, -0.02), centred(2 * ground.RADIUS_M), DISC)
    carriageway(kit, road, lanes, lane_m, parking_m, rained)
    town = kit.chance(0.55)
    for side in (-1, 1):
        edge = _pavement(kit, road, side, kerb, rained, winter)
        frontages = {_terrace: 6, _gardens: 1, _park: 1} if town else {_terrace: 1, _gardens: 5, _park: 3}
        kit.weighted(frontages)(kit, road, side, edge, winter)
        if parking_m == _PARKING_M:
            _parked(kit, road, side * (kerb - 1.05))
    middles = (np.arange(lanes) + 0.5 - lanes / 2) * lane_m
    own_lane = kit.pick(middles[lanes // 2 :].tolist())
    for across in middles:
        _traffic(kit, road, across, 12 if across == own_lane else -40)
    for along in np.linspace(-12, 6, 7):
        road.at(along, own_lane + kit.between(-0.6, 0.6), kit.between(1.2, 1.8)).viewpoint((-0.07, 0.05), 0.2)
    spot.stage.forget_subjects_beyond(-8)
    spot.stage.features += spot.stage.subjects[::3][:3]
    _distance(kit, road, kerb, town)


def _plots(kit: Kit, lengths_m: Span, extent_m: Span = EXTENT_M) -> Iterator[tuple[float, float]]:
    """The middle and length of each stretch along the road."""
    start = extent_m[0]
    while start < extent_m[1]:
        length = kit.between(*lengths_m) * (1 + max(0, start - 60) / 120)
        yield start + length / 2, length
        start += length


@own_stream
def _pavement(kit: Kit, road: Road, side: int, kerb: float, rained: bool, winter: bool) -> float:
    """Returns how far its outer edge is from the road's middle."""
    edge, slabs = kerb + kit.between(1.8, 4.5), ground.paving(kit)
    road.lay(kit.concrete(), (side * kerb, side * (kerb + 0.16)), KERB_M + 0.005)
    road.lay(ground.wet(kit, slabs) if rained else slabs, (side * (kerb + 0.16), side * (edge + 0.6)), KERB_M)
    lamps = kit.fork("lamps")
    for along in np.arange(kit.between(-50, -25), 170, kit.between(22, 38)):
        roadside.street_lamp(lamps.rewound(), road.beside(along, side * (kerb + 0.45), KERB_M))
    for along, _ in _plots(kit, (2, kit.pick([6, 14, 30])), (-25, 80)):
        roadside.oddment(kit, road.beside(along, side * kit.between(kerb + 0.4, edge - 0.4), KERB_M))
    if kit.chance(0.4):
        height = kit.between(6, 13)
        for along, _ in _plots(kit, (9, 18), (-35, 150)):
            trees.broadleaf(kit, road.at(along, side * (kerb + 0.8)), height * kit.between(0.8, 1.2), winter)
    if kit.chance(0.2):
        roadside.shelter(kit, road.beside(kit.between(5, 25), side * (edge - 0.8), KERB_M))
    if kit.chance(0.2):
        roadside.line_of_poles(kit, road.spot, road.points(np.arange(*EXTENT_M, 30), side * edge), kit.between(7, 9))
    for _ in range(2):
        stand = road.at(kit.between(-12, 12), side * kit.between(kerb, edge - 0.6), kit.between(1.4, 1.85))
        stand.at(yaw=side * 0.35).viewpoint((-0.15, 0.15), 0.9)
    return edge


@own_stream
def _terrace(kit: Kit, road: Road, side: int, edge: float, _winter: bool) -> None:
    storeys, shops = kit.count(1, 5), kit.pick([0, 0.4, 0.9])
    for along, width in _plots(kit, (7, 18)):
        if kit.chance(0.92):
            front = road.beside(along, side * (edge + kit.between(0, 0.5)))
            buildings.building(kit, front, width, storeys + kit.count(0, 1), abs(along) < 80 and kit.chance(shops))


@own_stream
def _gardens(kit: Kit, road: Road, side: int, edge: float, winter: bool) -> None:
    for along, width in _plots(kit, (14, 24), (-55, 190)):
        plot, setback = road.beside(along, side * (edge + 0.6)), kit.between(3, 9)
        buildings.building(kit, plot.at(z=-setback), min(width - 4, kit.between(8, 15)), kit.count(1, 3))
        if abs(along) < 80:
            roadside.boundary(kit, plot, width - 3)
            for _ in range(kit.count(0, 3)):
                trees.bush(
                    kit, plot.at(kit.between(-0.4, 0.4) * width, z=-kit.between(1, setback)), kit.between(0.8, 2.5)
                )
        if kit.chance(0.75):
            trees.tree(kit, plot.at(width / 2, z=-kit.between(1.5, 10)), 0.25, winter)


@own_stream
def _park(kit: Kit, road: Road, side: int, edge: float, winter: bool) -> None:
    if kit.chance(0.35):
        _railway(kit, road, side * (edge + 2.8))
        edge += 5
    if kit.chance(0.5):
        fence = kit.fork("fence")
        for post in np.arange(-30, 90, 10).tolist():
            roadside.boundary(fence.rewound(), road.beside(post, side * (edge + 1)), 10)
    conifers, reach = kit.pick([0, 0.15, 0.8]), kit.between(6, 35)
    for along, _ in _plots(kit, (2, kit.pick([4, 8])), (-45, EXTENT_M[1])):
        place = road.at(along, side * (edge + 2.5 + kit.between(0, reach)))
        if kit.chance(0.7):
            trees.tree(kit, place, conifers, winter)
        else:
            trees.bush(kit, place, kit.between(1.2, 3.5))


def _railway(kit: Kit, road: Road, across: float) -> None:
    road.lay(ground.earth(kit), centred(3.8, across), 0.08)
    sleeper, rail = kit.concrete(), replace(kit.metal(), colour=(0.25, 0.17, 0.12))
    for along in np.arange(-25, 80, 0.62):
        road.at(along, across).fill(sleeper, centred(2.5), (0, 0.12), centred(0.24))
    for offset in (-0.75, 0.75):
        road.lay(rail, centred(0.07, across + offset), 0.25)


@own_stream
def _parked(kit: Kit, road: Road, across: float) -> None:
    taken = kit.between(0.15, 0.9)
    for along, _ in _plots(kit, (5.6, 7), (-35, 110)):
        if kit.chance(taken):
            vehicles.car(kit, road.at(along, across).at(yaw=np.pi * (across > 0) + kit.between(-0.04, 0.04)))


@own_stream
def _traffic(kit: Kit, road: Road, across: float, first_m: float) -> None:
    for along, length in _plots(kit, (8, kit.pick([20, 60, 120])), (first_m, 140)):
        place = road.at(along, across + kit.between(-0.3, 0.3)).at(yaw=np.pi * (across >= 0))
        (vehicles.bus if length > 15 and kit.chance(0.12) else vehicles.car)(kit, place)


@own_stream
def _distance(kit: Kit, road: Road, kerb: float, town: bool) -> None:
    """What closes the view, or spans the road."""
    trees.skyline(kit, road.spot, kit.between(260, 420))
    for along, turn in ((EXTENT_M[0], np.pi), (EXTENT_M[1], 0)):
        buildings.building(kit, road.at(along, 0).at(yaw=turn), 30, kit.count(2, 6))
    for _ in range(kit.count(0, 6) * town):
        tower = road.spot.at(yaw=kit.between(-1, 1)).at(z=-kit.between(250, 500), yaw=kit.between(-0.7, 0.7))
        buildings.building(kit, tower, kit.between(20, 40), kit.count(7, 28))
    if kit.chance(0.1):
        wirework.truss(kit, road.at(kit.between(15, 40), 0), 2 * kerb + 0.6, kit.between(5.5, 8), kit.between(10, 40))
