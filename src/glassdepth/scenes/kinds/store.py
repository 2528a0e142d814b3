"""Aisles of packed goods."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (5.0, 10.0),
    (7.0, 15.0),
    "aisle,aisle,shelves,aisle",
    "aisle,aisle,column,rack,sideboard,person,person",
    polished=0.4,
    glazed=0.2,
)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
