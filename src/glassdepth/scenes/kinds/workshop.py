"""A garage or plant room, dense with pipes, ladders, bicycles and racks, seen from a step or two away."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import clutter, wirework
from glassdepth.scenes.stage import Spot

PLAN = Plan((3.6, 5.5), (3.8, 6.0), "rack,shelves,pipes,rack,bicycle,desk,ladder", "oddment,chair", backdrop=True)
_IN_FRONT = {"bicycle": 3, "ladder": 2, "tripod": 1, "chair": 2, "pipes": 2, "pot plant": 1, "rack": 1, "sideboard": 1}


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    room = interior.room
    for _ in range(kit.count(2, 4)):
        if place := room.furnish(kit.pick(["pipes", "rack"]), against_wall=True):
            place.at(y=kit.between(0.7, 1.4)).feature((1.0, 2.2), (-0.3, 0.05), 0.9)
    for _ in range(kit.count(3, 6)):
        if place := room.furnish(kit.weighted(_IN_FRONT), against_wall=False):
            place.at(y=kit.between(0.4, 0.8)).feature((1.3, 2.4), (-0.55, -0.05))
    for _ in range(kit.count(8, 20)):
        place = room.anywhere(kit)
        if room.claim_floor(place.at(z=-0.2), 0.4, 0.4):
            kit.pick([wirework.basket, clutter.trinket, clutter.trinket])(kit, place, kit.between(0.3, 0.55))
    interior.finish()
