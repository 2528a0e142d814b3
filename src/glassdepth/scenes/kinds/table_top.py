"""Cups, bottles and clear packs among other things on a table, with the floor and the room beyond."""

from glassdepth.scenes.closeup import featured_table
from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import fittings, vessels
from glassdepth.scenes.stage import Spot

PLAN = Plan((3.2, 5.5), (3.4, 6.0), "desk,shelves,dresser,kitchen,sofa,oddment", "chair,chair,person", backdrop=True)


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    _, top = featured_table(kit, interior.room, snug=kit.pick([0, 0.3, 0.7]))
    if kit.chance(0.15) and (place := top.claim(0.12)):
        fittings.table_mirror(kit, place)
    forms = kit.pick([vessels.HOUSEHOLD, vessels.HOUSEHOLD, vessels.BOTTLES + vessels.PACKS, vessels.TABLEWARE[:2]])
    top.set_vessels(forms, kit.count(3, 13), clear=0.75)
    top.set_trinkets(kit.count(0, 7))
    interior.finish()
