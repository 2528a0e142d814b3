"""Lit fish tanks, seen from close by."""

from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.stage import Spot

PLAN = Plan((3.0, 5.5), (3.5, 6.0), "shelves,dresser,sofa,shelves,plant,rack", "chair,person", backdrop=True)


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    for _ in range(kit.count(1, 3)):
        if place := interior.room.furnish("aquarium", against_wall=True):
            place.at(y=1.08).feature((0.8, 2.2), (-0.35, 0.05), 0.9)
    interior.finish()
