"""Small laboratory glass on a table, standing, lying and touching, as a robot's camera sees it."""

from glassdepth.scenes.closeup import featured_table
from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import vessels
from glassdepth.scenes.stage import Spot

PLAN = Plan(
    (3.5, 7.0),
    (4.0, 7.0),
    "desk,rack,shelves,island,desk,appliance",
    "chair,tripod,chair,person",
    polished=0.35,
    backdrop=True,
)


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    _, top = featured_table(kit, interior.room, snug=kit.pick([0.1, 0.5, 0.8]))
    if kit.chance(0.3) and (place := top.claim(0.03, 0.13)):
        vessels.tube_rack(kit, place)
    others = kit.pick([(), vessels.PACKS, vessels.STEMWARE + vessels.BOTTLES + vessels.TABLEWARE])
    top.set_vessels(vessels.LABWARE + others, kit.count(3, 24), clear=0.92)
    top.set_trinkets(kit.pick([0, 0, 2, 5]), 0.16)
    interior.finish()
