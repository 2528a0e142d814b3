"""Worktops, wall cupboards and appliances."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (2.6, 5.0),
    (3.0, 6.0),
    "kitchen,appliance,kitchen,kitchen,appliance,island,pillar,shelves",
    "island,dining set,chair,person",
)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
