"""A small tiled room with a mirror over its basin."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan((1.8, 3.0), (2.2, 3.6), "vanity,toilet,shower,vanity,shelves", "person", tiled=True)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
