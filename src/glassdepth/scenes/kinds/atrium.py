"""The lobby of a public building: glass fronts, a gallery with a balustrade, people and a polished floor."""

import math

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import glasswork, openwork, people, storage, structure
from glassdepth.scenes.stage import Spot, cells, centred

PLAN = Plan(
    (8.0, 14.0),
    (10.0, 20.0),
    "stairs,sofa,glass shelves,pot plant,desk",
    "balustrade,person,person,person,pot plant,sofa,coffee table",
    height_m=(5.6, 7.5),
    polished=0.85,
    glazed=0.75,
    backdrop=True,
)
_STOREY_M = 3.2


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    room = interior.room
    wall, depth = kit.pick(room.walls), kit.between(2.2, 3.5)
    room.claim_floor(wall.spot, wall.length, depth + 0.2)
    wall.spot.fill(kit.paint(), centred(wall.length), (_STOREY_M - 0.35, _STOREY_M - 0.01), (0, depth))
    wall.spot.fill(kit.floor(), centred(wall.length), (_STOREY_M - 0.01, _STOREY_M), (0, depth))
    gallery = wall.spot.at(y=_STOREY_M)
    guard = glasswork.balustrade if kit.chance(0.75) else openwork.railing
    guard(kit, gallery.at(z=depth - 0.15), wall.length, 1.1, 0.1)
    pillars = kit.fork("pillars")
    for left, right in cells(centred(wall.length), 4, 0.2):
        bay = wall.spot.at((left + right) / 2)
        structure.column(pillars.rewound(), wall.spot.at(left - 0.2, z=depth - 0.45), 0.45, _STOREY_M - 0.3, 0.45)
        if kit.chance(0.75):
            glasswork.glass_front(kit, bay.at(z=depth - 0.3), right - left, _STOREY_M - 0.35, 0.1)
        kit.pick([storage.shelves, storage.clothes_rail, structure.aisle])(kit, bay.at(z=0.3), 2.2, 1.8, 0.45)
        bay.at(y=2.5, z=depth / 2).light(kit.between(0.5, 2), (1, 0, 0.5), (0, -0.7, 0))
        if kit.chance(0.4):
            people.person(kit, bay.at(y=_STOREY_M, z=depth - 0.6, yaw=kit.turn()))
    gallery.at(y=1.55, z=depth - kit.between(0.9, 1.8), yaw=math.pi).viewpoint((-0.5, -0.1), 1.2)
    for _ in range(3):
        room.anywhere(kit).at(y=1.3).feature((3, 7), (-0.15, 0.12))
    interior.finish()
