"""A garage, plant room or store cupboard, dense with pipes, ladders, bicycles and racks, seen from a step or two away."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import clutter, wirework
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (3.4, 5.5), (3.6, 6.0), "rack,pipes,rack,shelves,pipes,rack,bicycle,desk,ladder", "oddment,chair", backdrop=True
)
_IN_FRONT = (
    "bicycle",
    "bicycle",
    "ladder",
    "tripod",
    "chair",
    "chair",
    "pipes",
    "pot plant",
    "rack",
    "oddment",
    "sideboard",
)


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    room = interior.room
    for _ in range(kit.count(3, 6)):
        if place := room.furnish(kit.pick(_IN_FRONT), against_wall=False):
            place.at(y=kit.between(0.4, 0.9)).feature((1.0, 2.4), (-0.6, -0.05))
    for _ in range(kit.count(4, 10)):
        place = room.anywhere(kit)
        if room.claim_floor(place.at(z=-0.2), 0.4, 0.4):
            kit.pick([wirework.basket, clutter.trinket, clutter.trinket])(kit, place, kit.between(0.3, 0.55))
    interior.finish()
