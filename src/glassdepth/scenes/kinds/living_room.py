"""Sofas around a coffee table."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (3.5, 6.5),
    (4.0, 8.0),
    "sofa,dresser,sofa,shelves,aquarium,pillar,nightstand,lamp,plant,dresser,standing mirror,chair,oddment",
    "coffee table,sofa,chair,oddment,person",
    glazed=0.1,
)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
