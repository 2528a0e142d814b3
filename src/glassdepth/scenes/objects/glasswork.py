"""Large glass: aquariums, showcases, balustrades and fronts. Each is a piece as `furniture` describes them."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.objects import fittings, plants, storage, vessels
from glassdepth.scenes.objects.tabletop import Tabletop
from glassdepth.scenes.shapes import BALL, PANE, facets, lump, tubes
from glassdepth.scenes.stage import Kind, Material, Spot, cells, centred


@own_stream
def aquarium(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A planted tank on a cupboard."""
    stand = kit.between(0.65, 0.85)
    storage.cupboard(kit, spot, width, stand, depth)
    tank, tall, x = spot.at(y=stand + 0.002), height - stand, centred(width - 0.02)
    tint = kit.pick([(0.8, 0.95, 0.9), (0.6, 0.85, 0.98), (0.92, 0.97, 0.95)])
    tank.fill(Material(Kind.SOLID_GLASS, tint, refractive_index=1.33), x, (0, tall - 0.04), (0.02, depth - 0.01))
    tank.fill(kit.glass(), centred(width - 0.012), (0.001, tall), (0.016, depth - 0.006))
    gravel = kit.photographed("pebbles|stones$|soil", 0.25, kit.patterned("grit", kit.colour(0.5, 0.5), 0.4))
    tank.fill(gravel, centred(width - 0.03), (0.002, 0.05), (0.025, depth - 0.015))
    if kit.chance(0.7):
        backing = kit.pick([kit.patterned("painting", (0.1, 0.5, 0.45), 0), Material(colour=(0.02, 0.15, 0.4)), BLACK])
        tank.fill(replace(backing, glow=kit.between(0.1, 0.6)), x, (0, tall), (0.024, 1), PANE)
    if kit.chance(0.7):
        tank.fill(kit.pick([BLACK, kit.trim]), centred(width), (tall - 0.02, tall + 0.05), (0, depth))
    tank.at(y=tall - 0.08, z=depth / 2).light(kit.between(0.3, 0.8), (0.8 * width, 0.02, depth / 2), (0, -0.9, 0))
    inside = (width / 2 - 0.14, depth / 2 - 0.13)
    for _ in range(round(width * kit.between(5, 14))):
        bed = tank.at(kit.between(-1, 1) * inside[0], 0.05, depth / 2 + kit.between(-1, 1) * inside[1])
        if kit.chance(0.35):
            bed.put(lump(kit.rng, 0.3), kit.concrete(), kit.between(0.03, 0.08))
        else:
            plants.tuft(
                kit,
                bed,
                tall * kit.between(0.3, 0.75),
                replace(plants.green(kit), glow=0.3),
                spread=kit.between(0.12, 0.3),
            )
    shoal = [replace(kit.bright(), glow=0.3) for _ in range(2)]
    for _ in range(kit.count(3, 16)):
        place = kit.rng.uniform((-inside[0], 0.12, 0.1), (inside[0], tall - 0.1, depth - 0.1))
        _fish(tank.at(*place).at(yaw=kit.turn()), kit.pick(shoal), kit.between(0.03, 0.09))
    tank.at(y=tall / 2, z=depth).attract((0.8, 2.4))


def _fish(spot: Spot, material: Material, length: float) -> None:
    spot.fill(material, centred(length), centred(0.45 * length), centred(0.16 * length), BALL)
    spot.put(facets([[(0.4, 0, 0), (0.4, 0.01, 0)], [(0.8, -0.25, 0), (0.8, 0.25, 0)]]), material, length)


@own_stream
def glass_shelves(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """Bottles and glasses, often before a mirror, and sometimes behind a pane as a showcase."""
    body, base = kit.joinery(), kit.between(0.3, 0.9)
    storage.cupboard(kit, spot, width, base, depth)
    fittings.border(spot, body, centred(width), (base, height), (0, depth), 0.025)
    spot.fill(kit.mirror() if kit.chance(0.6) else body, centred(width), (base, height), (0.01, 1), PANE)
    shelf, forms = kit.pick([kit.glass(), body]), kit.pick([vessels.BOTTLES, vessels.STEMWARE, vessels.HOUSEHOLD])
    for level, _ in cells((base + 0.03, height), 0.42):
        spot.fill(shelf, centred(width - 0.05), (level - 0.008, level), (0.015, depth - 0.01))
        row = Tabletop(kit, spot.at(y=level, z=depth / 2), width - 0.14, depth - 0.1, 0.5)
        row.set_vessels(forms, round(width * kit.between(3, 8)), 0.8, may_lie=False)
    if kit.chance(0.4):
        fittings.glazing(kit, spot.at(y=(base + height) / 2, z=depth + 0.02), width, height - base, body)
    spot.at(y=(base + height) / 2, z=depth).attract((0.9, 2.5))


@own_stream
def balustrade(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """Panes between posts or in a shoe, under a handrail or bare."""
    spot, steel, glass, posts = spot.at(z=depth / 2), kit.metal(), kit.glass(), kit.chance(0.6)
    edge = Material(Kind.THIN_GLASS, (0.3, 0.6, 0.5), coat=0.25)
    for x in cells(centred(width), kit.between(0.9, 1.5), 0.04 if posts else 0.008):
        spot.fill(glass, x, (0.08, height - 0.06), (0, 1), PANE)
        fittings.border(spot, edge, x, (0.08, height - 0.06), centred(0.012), 0.005)
        if posts:
            spot.put(tubes([(x[0] - 0.04, 0, 0), (x[0] - 0.04, height, 0)], 0.022, 8), steel)
            for level in (0.25, height - 0.25):
                spot.fill(steel, centred(0.16, x[0] - 0.04), centred(0.04, level), centred(0.03))
    if not posts:
        spot.fill(steel, centred(width), (0, 0.1), centred(0.05))
    if posts or kit.chance(0.6):
        level = height - 0.05 * (not posts)
        spot.put(tubes([(-width / 2, level, 0), (width / 2, level, 0)], 0.024, 8), kit.pick([steel, kit.wood()]))
    spot.at(y=height * 0.8, yaw=kit.pick([0, np.pi])).attract((1.5, 4))


@own_stream
def glass_front(kit: Kit, spot: Spot, width: float, height: float, depth: float, open_door: float = 0.25) -> None:
    """Panes from the floor up, perhaps with a frosted band or posters. `open_door` is the chance that one is out."""
    spot, frame, glass = spot.at(z=depth / 2), kit.pick([kit.metal(), BLACK, kit.white()]), kit.glass()
    bays, bar = cells(centred(width), kit.between(0.95, 1.8), 0), kit.pick([0.006, 0.025, 0.04])
    door, banded = kit.count(0, len(bays) - 1), kit.chance(0.25)
    for index, x in enumerate(bays):
        fittings.border(spot, frame, x, (0, height), centred(0.02 + 2 * bar), bar)
        if index == door and kit.chance(open_door):
            continue
        spot.fill(glass, x, (0, height), (0, 1), PANE)
        if height > 2.6:
            spot.fill(frame, x, centred(2 * bar, 2.15), centred(0.018 + 2 * bar))
        if banded:
            spot.fill(replace(glass, coat=0.6, roughness=0.15), x, (1.2, 1.45), (0.003, 1), PANE)
        if index == door:
            spot.put(tubes([[(x[0] + 0.1, y, z) for y in (0.85, 1.4)] for z in (-0.06, 0.06)], 0.014), kit.metal())
        elif kit.chance(0.15):
            spot.fill(kit.packet(), (x[0] + 0.2, x[0] + 0.62), (1.2, 1.8), (0.006, 1), PANE)
    spot.at(y=1.4).attract((2, 6))
