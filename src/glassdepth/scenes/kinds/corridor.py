"""A long, narrow and nearly bare space, often with a floor that shines."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (1.4, 2.6), (5.0, 16.0), "dresser,standing mirror,pillar,plant,clothes,oddment", "person", polished=0.5, glazed=0.15
)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
