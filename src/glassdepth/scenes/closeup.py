"""What the kinds that look closely at a table share."""

import math

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects.tables import bare_table, table_finish
from glassdepth.scenes.objects.tabletop import Tabletop
from glassdepth.scenes.room import Room
from glassdepth.scenes.stage import Spot, centred

# For an ordinary lens. A narrow one goes back as far as 1.5 m.
_DISTANCES_AND_PITCHES = (((0.3, 0.8), (-0.9, -0.15)), ((0.5, 1.2), (-0.8, -0.25)), ((0.6, 1.2), (-1.35, -0.55)))


@own_stream
def featured_table(kit: Kit, room: Room, snug: float, reach_m: float = 0.45) -> tuple[Spot, Tabletop]:
    """A table in the open or against a wall, with room to walk around it.

    Returns its middle, and the part of its top that may be set, which is `reach_m` wide or more if the table is.
    """
    width, depth = kit.between(1.45 * reach_m, 1.7), kit.between(0.6, 1.0)
    height = kit.between(0.7, 0.92) if kit.chance(0.8) else kit.between(0.4, 0.55)
    if at_wall := kit.chance(0.3):
        wall = kit.pick(room.walls[1:])
        x = kit.between(-0.5, 0.5) * (wall.length - width - 0.1)
        spot = wall.spot.at(x, z=0.02)
        wall.taken.append((centred(width, x), (0, height)))
        room.claim_floor(spot, width, depth + 0.7)
    else:
        spot = room.spot.at(yaw=kit.pick([0, 0, kit.turn()])).at(z=-depth / 2)
        room.claim_floor(spot.at(z=-0.25), width + 0.5, depth + 0.5)
    middle = bare_table(kit, spot, width, height, depth, table_finish(kit))
    used = min(0.7 * width, kit.between(reach_m, 1.1)), 0.7 * depth
    if kit.chance(0.25):
        mat = kit.pick([kit.fabric, kit.fabric, kit.picture, kit.plastic, kit.packet])()
        middle.fill(mat, centred(used[0]), (0, 0.0004), centred(used[1]))
    for _ in range(kit.pick([0, 0, 0, 2, 4])):
        side = kit.between(0.06, 0.2)
        paper = middle.at(kit.between(-0.25, 0.25) * width, 0, kit.between(-0.25, 0.25) * depth, kit.turn())
        printed = kit.patterned(kit.pick(["markers", "page"]), (0.85, 0.85, 0.85), 0)
        paper.fill(printed, centred(side), (0, kit.between(0.00042, 0.00055)), centred(side))
    for distance_m, pitch in _DISTANCES_AND_PITCHES:
        middle.at(y=0.04).feature(distance_m, pitch, 1.3 if at_wall else math.pi)
    return middle, Tabletop(kit, middle, *used, snug)
