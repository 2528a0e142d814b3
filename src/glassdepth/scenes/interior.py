"""The steps that every indoor kind shares: a room with doors and windows, its furniture, and the rooms beyond."""

from dataclasses import dataclass

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import clutter, fittings, glasswork, openwork
from glassdepth.scenes.objects.fittings import WALL_M
from glassdepth.scenes.room import Room, Wall
from glassdepth.scenes.stage import Span, Spot, centred

_HUNG = ["picture"] * 8 + ["mirror"] * 2 + ["shelf", "shelf", "switch", "switch", "screen", "towel", "empty"]
_IN_THE_WAY = ["pot plant", "sideboard", "chair", "person"] * 3 + [
    "railing",
    "rack",
    "lamp",
    "pillar",
    "oddment",
    "pet",
]
_RARELY = {"person": 0.3, "standing mirror": 0.45, "pillar": 0.45, "aquarium": 0.12, "glass shelves": 0.4}


@dataclass(frozen=True)
class Plan:
    """A kind of room. Pieces are named as in `PIECES` and parted by commas; the first two along walls are sure."""

    width_m: Span
    depth_m: Span
    along_walls: str
    free_standing: str
    height_m: Span | None = None
    """None lets the ceiling rise with the floor's area."""
    tiled: bool = False
    polished: float = 0.0
    """The chance of a polished floor, beyond that of any room."""
    glazed: float = 0.04
    """The chance that an outer wall is nearly all glass."""
    backdrop: bool = False
    """True if the room is only seen behind something close, so that the rooms beyond it can be left bare."""

    def build(self, kit: Kit, spot: Spot) -> None:
        Interior(kit, spot, self).finish()


class Interior:
    """Opens a room. A kind may then put its own things in `room`, before `finish` adds the plan's."""

    def __init__(self, kit: Kit, spot: Spot, plan: Plan) -> None:
        self._kit, self._plan = kit.fork("interior"), plan
        kit = self._kit
        width, depth = kit.between(*plan.width_m), kit.between(*plan.depth_m)
        self.room = Room(kit, spot, width, kit.between(*plan.height_m or (2.35, 2.8 + 0.012 * width * depth)), depth)
        spot.stage.camera_area = centred(width - 0.3), centred(depth - 0.3)
        self._inner = [index == 0 or kit.chance(0.3) for index in range(4)]

    def finish(self) -> None:
        kit, plan, room = self._kit, self._plan, self.room
        for wall, inner in zip(room.walls, self._inner, strict=True):
            if inner:
                _doors(kit, room, wall)
            elif kit.chance(plan.glazed) and not plan.tiled:
                _glass_wall(kit, room, wall)
            elif kit.chance(0.2 if plan.tiled else 0.5):
                _windows(kit, room, wall)
        _furnish(kit, room, plan)
        _decorate(kit, room, plan)
        room.enclose(plan.tiled, kit.chance(plan.polished))
        for wall, inner in zip(room.walls, self._inner, strict=True):
            if inner:
                _neighbour(kit, wall, room.height, 0.15 if plan.backdrop else 0.55)
        room.spot.fill(kit.masonry(), centred(room.width + 16), (-0.3, -0.2), centred(room.depth + 16))
        room.spot.stage.forget_subjects_beyond(0.4)


@own_stream
def _doors(kit: Kit, room: Room, wall: Wall) -> None:
    for _ in range(1 + int(wall.length / 4)):
        wide = wall.length > 3 and kit.chance(0.5)
        width = kit.between(1.1, 2.4) if wide else kit.between(0.7, 0.95)
        y = (kit.between(0.9, 1.1) if wide and kit.chance(0.35) else 0, kit.between(2.0, 2.2))
        if spot := room.open_wall(wall, width, y):
            if wide and kit.chance(0.25):
                fittings.glazing(kit, spot.at(z=-0.05), width, y[1] - y[0], kit.trim)
            else:
                fittings.doorway(kit, spot, width, y[1] - y[0])


@own_stream
def _windows(kit: Kit, room: Room, wall: Wall) -> None:
    width = kit.between(0.6, min(2.4, wall.length / 2))
    y = (0 if kit.chance(0.15) else kit.between(0.6, 1.2), kit.between(1.9, min(room.height, 3.6) - 0.2))
    for _ in range(kit.count(1, 1 + int(wall.length / 3.5))):
        if spot := room.open_wall(wall, width, y):
            fittings.window(kit, spot, width, y[1] - y[0])


@own_stream
def _glass_wall(kit: Kit, room: Room, wall: Wall) -> None:
    width, height = wall.length * kit.between(0.55, 0.8), room.height - kit.between(0.15, 0.4)
    if spot := room.open_wall(wall, width, (0, height)):
        glasswork.glass_front(kit, spot.at(y=-height / 2, z=-WALL_M), width, height, WALL_M, open_door=0)
        spot.at(z=0.22).light(width * height * kit.between(0.2, 0.7), (width, height, 0), (0, 0, 1), daylight=True)


@own_stream
def _furnish(kit: Kit, room: Room, plan: Plan) -> None:
    first, second, *rest = plan.along_walls.split(",")
    area_m2 = room.width * room.depth
    extras = kit.count(0, 1 + int(min(area_m2, 60) / 6))
    wanted = [(kit.pick(_IN_THE_WAY), plan.tiled or kit.chance(0.25)) for _ in range(extras)]
    if kit.chance(0.1):
        wanted.append(("voile", kit.chance(0.5)))
    for _ in range(min(4, 1 + int(area_m2 / 24))):
        wanted += [(name, False) for name in plan.free_standing.split(",")] + [(name, True) for name in rest]
    for name in (first, second):
        room.furnish(name, against_wall=True)
    for what in kit.pick([[], ["mirror"], ["mirror"], ["panel", "mirror"], ["panel", "panel"]]):
        room.hang(what)
    for name, against_wall in wanted:
        if kit.fork(name).chance(_RARELY.get(name, 0.85)):
            room.furnish(name, against_wall)


@own_stream
def _decorate(kit: Kit, room: Room, plan: Plan) -> None:
    if kit.chance(0.25):
        openwork.chandelier(kit, room.anywhere(kit).at(y=room.height))
    for _ in range(kit.count(5, 10 + 2 * int(room.width + room.depth))):
        room.hang("towel" if plan.tiled and kit.chance(0.4) else kit.pick(_HUNG))
    for _ in range(kit.count(1, 4) ** 2):
        spot = room.anywhere(kit)
        if room.claim_floor(spot.at(z=-0.15), 0.3, 0.3):
            clutter.trinket(kit, spot, kit.between(0.3, 0.55))
    if kit.chance(0.4 * (1 - plan.polished)):
        x, z = centred(room.width * kit.between(0.3, 0.7)), centred(room.depth * kit.between(0.3, 0.7))
        room.spot.fill(kit.fabric(), x, (0, 0.012), z)


@own_stream
def _neighbour(kit: Kit, wall: Wall, height: float, fullness: float) -> None:
    """The sparser room that is seen through a wall's doors."""
    depth = kit.between(1.2, 5.5)
    room = Room(kit, wall.spot.at(z=-WALL_M - depth / 2), wall.length, height, depth)
    del room.walls[2]
    for names, against_wall in (
        ("dresser,shelves,sofa,chair,kitchen,clothes", True),
        ("dining set,lamp,pot plant", False),
    ):
        for name in names.split(","):
            if kit.chance(fullness):
                room.furnish(name, against_wall)
    for _ in range(3):
        room.hang("picture")
    room.enclose()
