"""Lit fish tanks, seen from close by."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan((3.0, 5.5), (3.5, 6.0), "aquarium,aquarium,shelves,sofa,dresser,plant,rack", "chair,person", backdrop=True)


def build(kit: Kit, spot: Spot) -> None:
    Interior(kit, spot, PLAN).finish()
