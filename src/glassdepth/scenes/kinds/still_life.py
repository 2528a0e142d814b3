"""Opaque things heaped close together on a table, on boxes and before boards and cloths."""

from glassdepth.scenes.closeup import featured_table
from glassdepth.scenes.interior import Interior, Plan
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import clutter, plants, wirework
from glassdepth.scenes.objects.tabletop import Tabletop
from glassdepth.scenes.stage import Spot, centred

PLAN = Plan((3.2, 5.0), (3.4, 5.0), "shelves,rack,desk,dresser", "chair", backdrop=True)


def build(kit: Kit, spot: Spot) -> None:
    interior = Interior(kit, spot, PLAN)
    middle, top = featured_table(kit, interior.room, snug=0.3, reach_m=0.85)
    if kit.chance(0.6):
        _backdrop(kit.fork("backdrop"), middle.at(z=-0.32))
        spot.stage.features.clear()
    for pitch in ((-0.3, 0), (-0.7, -0.2)):
        middle.at(y=0.14).feature((0.45, 1.1), pitch, 0.7)
    for _ in range(kit.count(0, 3)):
        side, height = kit.between(0.14, 0.25), kit.between(0.05, 0.3)
        if place := top.claim(0.6 * side):
            place.fill(kit.pick([kit.packet, kit.wood, kit.fabric])(), centred(side), (0, height), centred(side))
            Tabletop(kit, place.at(y=height), side, side, 0.5).set_trinkets(2, 0.18)
    for _ in range(kit.count(1, 3)):
        if place := top.claim(0.08):
            kit.pick([plants.plant, plants.plant, plants.bouquet, wirework.basket])(kit, place, kit.between(0.2, 0.5))
    top.set_trinkets(kit.count(8, 16), 0.32, clearance=0.33)
    top.set_trinkets(kit.count(10, 25), 0.15, clearance=0.4)
    interior.finish()


def _backdrop(kit: Kit, spot: Spot) -> None:
    if kit.chance(0.4):
        clutter.cloth(kit, spot.at(z=-0.1), centred(1.6), (-0.3, 1), kit.fabric(), kit.between(0.005, 0.04))
    for x in kit.rng.uniform(-0.5, 0.5, kit.count(1, 4)):
        board = spot.at(x, z=kit.between(0, 0.05), yaw=kit.between(-0.3, 0.3), lean=-kit.between(0, 0.2))
        face = kit.pick([kit.picture, kit.packet, kit.fabric, kit.wood])()
        board.fill(face, centred(kit.between(0.3, 0.7)), (0, kit.between(0.35, 0.8)), (0, 0.008))
