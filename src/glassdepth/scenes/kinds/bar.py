"""Stemware and bottles crowded on a table, before shelves of more."""

from glassdepth.scenes.closeup import featured_table
from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import plants, vessels
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (3.5, 6.0),
    (4.0, 7.0),
    "glass shelves,dresser,plant,lamp",
    "dining set,chair,person,person",
    glazed=0.25,
    backdrop=True,
)


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    middle, top = featured_table(kit, interior.room, snug=kit.between(0.3, 0.9))
    middle.at(y=0.12).feature((0.4, 1.0), (-0.35, 0))
    if kit.chance(0.3) and (place := top.claim(0.07)):
        plants.bouquet(kit, place, kit.between(0.25, 0.45))
    top.set_vessels(vessels.STEMWARE, kit.count(2, 10), clear=1, may_lie=False)
    top.set_vessels(vessels.BOTTLES + vessels.TABLEWARE, kit.count(2, 9), clear=0.65, may_lie=False)
    top.set_trinkets(kit.count(0, 3), 0.15)
    interior.finish()
