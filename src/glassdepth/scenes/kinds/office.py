"""Desks and screens, parted by glass."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (3.0, 8.0),
    (3.5, 9.0),
    "desk,shelves,desk,shelves,nightstand,appliance,pillar,desk,dresser,oddment",
    "dining set,partition,desk,glass front,desk,dining set,chair,chair,person",
    glazed=0.15,
)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
