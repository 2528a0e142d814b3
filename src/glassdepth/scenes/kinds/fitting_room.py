"""People from close by, and in a large mirror: over a shoulder, or through the phone of someone who faces it."""

import numpy as np

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import fittings, people
from glassdepth.scenes.stage import Spot, centred

PLAN = Plan((3.0, 5.5), (3.2, 6.0), "clothes,dresser,wardrobe,shelves,bed,sofa,vanity,lamp", "chair,person,oddment")


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    room = interior.room
    wall, width = kit.pick(room.walls[1:]), kit.between(0.55, 2.2)
    y = (kit.pick([0.1, 0.3, 0.95]), kit.between(1.85, 2.2))
    x = kit.between(-0.5, 0.5) * (wall.length - max(width, 1.6) - 0.2)
    foot = wall.spot.at(x)
    wall.taken.append((centred(width + 0.1, x), (0, y[1])))
    room.claim_floor(foot, 1.5, 2.2)
    fittings.framed(kit, foot.at(y=(y[0] + y[1]) / 2, z=0.004), width, y[1] - y[0], "mirror")
    stand = foot.at(kit.between(-0.25, 0.25) * width, z=kit.between(0.8, 1.9), yaw=np.pi + kit.between(-0.3, 0.3))
    if kit.chance(0.35):
        people.figure(kit, stand, kit.between(1.55, 1.9), photographing=True).at(yaw=np.pi).viewpoint((-0.3, 0), 0.2)
    else:
        people.person(kit, stand.at(yaw=kit.pick([0, 0, kit.turn()])))
        stand.at(y=1.35).feature((0.8, 2.2), (-0.2, 0.05))
    foot.at(y=1.3, z=0.1).feature((1.8, 3.2), (-0.15, 0.02), 0.7)
    for _ in range(kit.count(0, 2)):
        if place := room.furnish("person", against_wall=False):
            place.at(y=1.3).feature((0.8, 2.5), (-0.2, 0.05), 1.2)
    interior.finish()
