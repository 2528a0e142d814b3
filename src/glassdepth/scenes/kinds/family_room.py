"""Kitchen, dining table, sofas and stairs in one open space."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (4.0, 7.0),
    (5.0, 9.0),
    "shelves,kitchen,sofa,stairs,dresser,shelves,appliance,aquarium,pillar,lamp,dresser,nightstand",
    "dining set,island,sofa,coffee table,dining set,sofa,low wall,chair,chair,person",
    glazed=0.1,
)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
