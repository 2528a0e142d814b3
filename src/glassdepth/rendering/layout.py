"""Whole scenes: which kind of place, what stands in it, and what lies beyond its doors."""

from dataclasses import dataclass, replace

import numpy as np

from glassdepth.rendering import fittings, objects, openwork
from glassdepth.rendering.fittings import WALL_M
from glassdepth.rendering.furniture import PIECES
from glassdepth.rendering.kit import Kit
from glassdepth.rendering.room import Room, Wall
from glassdepth.rendering.shapes import BALL, CYLINDER
from glassdepth.rendering.stage import Span, Spot, Stage, centred


@dataclass(frozen=True)
class Plan:
    """A kind of room. Pieces are named as in `PIECES`, most important first."""

    share: float
    width_m: Span
    depth_m: Span
    along_walls: str
    free_standing: str
    tiled: bool = False


PLANS = {
    "bathroom": Plan(0.19, (1.8, 3.0), (2.2, 3.6), "vanity,toilet,shower,vanity,shelves", "person", tiled=True),
    "bedroom": Plan(
        0.19,
        (3.0, 5.0),
        (3.2, 5.5),
        "bed,dresser,nightstand,wardrobe,nightstand,standing mirror,desk,shelves,clothes,chair,lamp,oddment",
        "oddment,person",
    ),
    "living room": Plan(
        0.15,
        (3.5, 6.5),
        (4.0, 8.0),
        "sofa,dresser,sofa,shelves,pillar,nightstand,lamp,plant,dresser,standing mirror,chair,oddment",
        "coffee table,sofa,chair,oddment,person",
    ),
    "kitchen": Plan(
        0.10,
        (2.6, 5.0),
        (3.0, 6.0),
        "kitchen,appliance,kitchen,kitchen,appliance,island,pillar,shelves",
        "island,dining set,chair,person",
    ),
    "dining room": Plan(
        0.07,
        (3.5, 5.5),
        (3.8, 6.5),
        "dresser,shelves,plant,dresser,pillar,chair,lamp",
        "dining set,dining set,chair,person",
    ),
    "office": Plan(
        0.09,
        (3.0, 8.0),
        (3.5, 9.0),
        "desk,shelves,desk,shelves,nightstand,appliance,pillar,desk,dresser,oddment",
        "dining set,partition,desk,desk,dining set,chair,chair,person",
    ),
    "shop": Plan(
        0.05,
        (5.0, 10.0),
        (7.0, 14.0),
        "shelves,shelves,standing mirror,clothes,shelves,dresser,sofa,shelves,wardrobe,shelves,shelves,plant",
        "pillar,shelves,shelves,partition,sofa,sofa,dining set,clothes,coffee table,"
        "lamp,chair,chair,oddment,person,person",
    ),
    "corridor": Plan(0.03, (1.4, 2.6), (5.0, 12.0), "dresser,standing mirror,pillar,plant,clothes,oddment", "person"),
    "table top": Plan(
        0.13, (3.0, 5.0), (3.0, 5.5), "laid table,desk,shelves,dresser,chair,oddment", "laid table,laid table,chair"
    ),
}
_TRICKY_PLANS = {
    **{name: replace(plan, share=plan.share / 2) for name, plan in PLANS.items()},
    "family room": Plan(
        0.25,
        (4.0, 7.0),
        (5.0, 9.0),
        "shelves,kitchen,sofa,stairs,dresser,shelves,appliance,pillar,lamp,dresser,nightstand",
        "dining set,island,sofa,coffee table,dining set,sofa,low wall,chair,chair,person",
    ),
    "store": Plan(
        0.08, (5.0, 10.0), (7.0, 15.0), "aisle,aisle,shelves,aisle", "aisle,aisle,column,rack,sideboard,person,person"
    ),
    "hall": Plan(
        0.12,
        (6.0, 11.0),
        (7.0, 14.0),
        "shelves,stairs,sofa,dresser,shelves,standing mirror,desk,lamp",
        "dining set,column,sofa,desk,low wall,coffee table,voile,sideboard,chair,lamp,person",
    ),
}
OUTDOOR_SHARE = 0.025
_HUNG = ["picture"] * 8 + ["mirror"] * 2 + ["shelf", "shelf", "switch", "switch", "screen", "towel", "empty"]

_BUSY_PIECES = ["pot plant", "sideboard", "chair", "person"] * 2 + ["railing", "rack", "lamp", "pillar", "oddment"]


def build_stage(kit: Kit) -> Stage:
    stage = Stage()
    if kit.chance(OUTDOOR_SHARE):
        _street(kit, Spot(stage))
        return stage
    plans = list((_TRICKY_PLANS if kit.tricky else PLANS).values())
    shares = np.array([plan.share for plan in plans])
    plan = plans[kit.rng.choice(len(shares), p=shares / shares.sum())]
    width, depth = kit.between(*plan.width_m), kit.between(*plan.depth_m)
    room = Room(kit, Spot(stage), width, kit.between(2.35, 2.8 + 0.012 * width * depth), depth)
    stage.camera_area = centred(width - 0.3), centred(depth - 0.3)
    inner_walls = [wall for index, wall in enumerate(room.walls) if index == 0 or kit.chance(0.35 if kit.busy else 0.2)]
    for wall in room.walls:
        if any(wall is inner for inner in inner_walls):
            _doors(kit, room, wall)
        elif kit.chance(0.2 if plan.tiled else 0.45):
            _windows(kit, room, wall)
    _decorate(kit, room, plan)
    for wall in inner_walls:
        _neighbour(kit, wall, room.height)
    Spot(stage).fill(kit.masonry(), centred(width + 16), (-0.3, -0.2), centred(depth + 16))
    return stage


def _doors(kit: Kit, room: Room, wall: Wall) -> None:
    for _ in range(1 + int(wall.length / 4)):
        wide = wall.length > 3 and kit.chance(0.65 if kit.tricky else 0.4)
        width = kit.between(1.1, 2.4) if wide else kit.between(0.7, 0.95)
        y = (kit.between(0.9, 1.1) if wide and kit.chance(0.45 if kit.tricky else 0.25) else 0, kit.between(2.0, 2.2))
        if spot := room.open_wall(wall, width, y):
            if wide and kit.chance(0.12 if kit.tricky else 0.35):
                fittings.glazing(kit, spot.at(z=-0.05), width, y[1] - y[0], kit.trim)
            else:
                fittings.doorway(kit, spot, width, y[1] - y[0])


def _windows(kit: Kit, room: Room, wall: Wall) -> None:
    width = kit.between(0.6, min(2.4, wall.length / 2))
    y = (0 if kit.chance(0.15) else kit.between(0.6, 1.2), kit.between(1.9, room.height - 0.2))
    for _ in range(kit.count(1, 1 + int(wall.length / 3.5))):
        if spot := room.open_wall(wall, width, y):
            fittings.window(kit, spot, width, y[1] - y[0])


def _decorate(kit: Kit, room: Room, plan: Plan) -> None:
    first, second, *rest = plan.along_walls.split(",")
    wanted = [(first, True), (second, True)]
    for _ in range(1 + int(room.width * room.depth / 22)):
        wanted += [(name, False) for name in plan.free_standing.split(",")] + [(name, True) for name in rest]
    if kit.busy:
        extras = range(kit.count(1, 2 + int(room.width * room.depth / 5)))
        wanted[2:2] = [(kit.pick(_BUSY_PIECES), plan.tiled or kit.chance(0.25)) for _ in extras]
        for what in ["panel", "panel", kit.pick(["mirror", "panel"])] if kit.tricky else ["mirror"]:
            room.hang(what)
        if kit.tricky and kit.chance(0.2):
            wanted.insert(2, ("voile", kit.chance(0.5)))
        if kit.chance(0.35):
            openwork.chandelier(kit, room.anywhere().at(y=room.height))
    for rank, (name, against_wall) in enumerate(wanted):
        if rank < 2 or kit.chance({"person": 0.2, "standing mirror": 0.45, "pillar": 0.45}.get(name, 0.85)):
            room.furnish(PIECES[name], against_wall)
    for _ in range(kit.count(5, 10 + 2 * int(room.width + room.depth))):
        room.hang("towel" if plan.tiled and kit.chance(0.4) else kit.pick(_HUNG))
    for _ in range(kit.count(1, 4) ** 2):
        spot = room.anywhere()
        if room.claim_floor(spot.at(z=-0.15), 0.3, 0.3):
            objects.trinket(kit, spot, kit.between(0.4, 0.6))
    if kit.chance(0.4):
        x, z = centred(room.width * kit.between(0.3, 0.7)), centred(room.depth * kit.between(0.3, 0.7))
        room.spot.fill(kit.fabric(), x, (0, 0.012), z)
    room.enclose(plan.tiled)


def _neighbour(kit: Kit, wall: Wall, height: float) -> None:
    """The sparser room that is seen through a wall's doors."""
    depth = kit.between(1.2, 6 if kit.tricky else 4.5)
    room = Room(kit, wall.spot.at(z=-WALL_M - depth / 2), wall.length, height, depth)
    del room.walls[2]
    for name in ("dresser", "shelves", "sofa", "chair", "kitchen", "clothes"):
        if kit.chance(0.7 if kit.busy else 0.4):
            room.furnish(PIECES[name], against_wall=True)
    for name in ("dining set", "sofa", "lamp", "pot plant") if kit.tricky else ():
        room.furnish(PIECES[name], against_wall=False)
    for _ in range(3):
        room.hang("picture")
    subjects = room.spot.stage.subjects
    room.enclose(tiled=False)
    (left, right), (back, front) = room.spot.stage.camera_area
    subjects[:] = [
        s for s in subjects if left - 0.4 < s.centre[0] < right + 0.4 and back - 0.4 < s.centre[2] < front + 0.4
    ]


def _street(kit: Kit, spot: Spot) -> None:
    """Open ground with buildings, trees and vehicles, so that a model has seen sky and distance."""
    spot.stage.outdoors, spot.stage.camera_area = True, (centred(6), centred(6))
    spot.fill(kit.masonry(), centred(600), (-0.1, 0), centred(600))
    spot.fill(kit.stone(), centred(kit.between(2, 8)), (0, 0.01), centred(600))
    spot.at(kit.between(-200, 200), 150, kit.between(-200, 200)).light(
        kit.between(1e4, 1e5), (20, 20, 20), daylight=True
    )
    for _ in range(kit.count(2, 12)):
        house, width, storeys = spot.at(yaw=kit.turn()).at(z=-kit.between(7, 50)), kit.between(5, 14), kit.count(1, 4)
        house.fill(kit.pick([kit.masonry, kit.paint])(), centred(width), (0, 3 * storeys), (-8, 0))
        for x in np.arange(1.2 - width / 2, width / 2 - 1, 2.4):
            for storey in range(storeys):
                fittings.glazing(kit, house.at(x, 3 * storey + 1.6, 0.04), 1.2, 1.4, kit.trim)
    for _ in range(kit.count(15, 40)):
        place = spot.at(yaw=kit.turn()).at(z=-(kit.between(2, 6) ** 2), yaw=kit.turn())
        if kit.chance(0.6) and (prop := kit.prop("^(exterior|vehicles|characters)", 12, 0.7)):
            kit.place(prop, place)
            continue
        size, leaves = kit.between(1, 4), kit.patterned("speckle", (0.08, kit.between(0.1, 0.25), 0.04), 2)
        place.fill(kit.wood(), centred(size / 10), (0, size), centred(size / 10), CYLINDER)
        for x, y, z in kit.rng.normal((0, 1.2 * size, 0), size / 4, (12, 3)):
            place.fill(leaves, centred(size / 2, x), centred(size / 2, y), centred(size / 2, z), BALL)
    spot.stage.subjects.clear()
