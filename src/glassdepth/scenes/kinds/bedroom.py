"""A bed, with mirrors over dressers, on wardrobes and on the floor."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (3.0, 5.0),
    (3.2, 5.5),
    "bed,dresser,nightstand,wardrobe,nightstand,standing mirror,desk,shelves,clothes,chair,lamp,oddment",
    "oddment,person",
)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
