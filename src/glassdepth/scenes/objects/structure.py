"""Parts of buildings that are larger than furniture: stairs, columns, shop aisles and what runs under a ceiling."""

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.shapes import BOX, CYLINDER
from glassdepth.scenes.stage import Material, Spot, centred


@own_stream
def stairs(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A flight that rises along x, with a banister on its open side."""
    steps, tread, side, way = round(height / 0.18), kit.floor(), kit.pick([kit.trim, kit.paint()]), kit.pick([-1, 1])
    run, rise, rail = width / steps, height / steps, kit.pick([kit.joinery, kit.metal])()
    for step in range(steps):
        x, top = way * ((step + 0.5) * run - width / 2), (step + 1) * rise
        spot.fill(side, centred(run, x), (0, top - 0.03), (0, depth - 0.02))
        spot.fill(tread, centred(run + 0.03, x), (top - 0.03, top), (0, depth))
        for offset in (-run / 4, run / 4):
            spot.fill(rail, centred(0.025, x + offset), (top, top + 0.85), centred(0.025, depth - 0.06))
    handrail = spot.at(y=height / 2 + 0.93, z=depth - 0.06, roll=way * np.arctan2(height, width))
    handrail.fill(rail, centred(np.hypot(width, height)), centred(0.07), centred(0.06))


@own_stream
def column(kit: Kit, spot: Spot, width: float, height: float, _depth: float) -> None:
    finish = kit.wall()
    spot.fill(finish, centred(width * 0.85), (0, height), centred(width * 0.85, width / 2), CYLINDER)
    spot.fill(finish, centred(width), (0, kit.between(0.1, 0.9)), (0, width), kit.pick([BOX, CYLINDER]))


@own_stream
def aisle(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A long shop fitting, packed with goods on both sides."""
    body, pitch = kit.pick([kit.joinery, kit.white])(), kit.between(0.28, 0.45)
    goods = [kit.patterned("collage", kit.colour(0.3, 0.6), 0.7, 0.5) for _ in range(4)] + [kit.plastic(), kit.white()]
    spot.fill(body, centred(width), (0, height), centred(0.04, depth / 2))
    for x in np.linspace(*centred(width), 1 + round(width / kit.pick([1, 1, 9])) + 1):
        spot.fill(body, centred(0.03, x), (0, height), (0, depth))
    for level in np.arange(0.1, height - 0.1, pitch):
        spot.fill(body, centred(width), (level - 0.03, level), (0, depth))
        for x in np.arange(-width / 2, width / 2 - 0.25, 0.25):
            inset, top = kit.between(0.01, 0.12), level + pitch * kit.between(0.3, 0.88)
            spot.fill(kit.pick(goods), (x, x + kit.between(0.15, 0.25)), (level, top), (inset, depth - inset))
    spot.at(y=1.2, z=depth, yaw=kit.pick([-1.2, 1.2])).attract((1.5, 4))


@own_stream
def overhead(kit: Kit, spot: Spot, width: float, depth: float) -> None:
    """Beams, pipes or strip lights across a ceiling whose middle is the spot."""
    if kit.chance(0.5):
        spot, width, depth = spot.at(yaw=np.pi / 2), depth, width
    size, drop = kit.between(0.08, 0.3), kit.pick([0, 0, kit.between(0.1, 0.35)])
    material = kit.pick([kit.joinery(), kit.paint(), kit.metal(), Material(glow=kit.between(2, 8))])
    if material.glow:
        size, depth = 0.07, depth * kit.between(0.3, 0.8)
    for x in np.arange(kit.between(0.2, 1) - width / 2, width / 2, kit.between(0.8, 2.5)):
        across = spot.at(x, -drop - size / 2, lean=np.pi / 2)
        across.fill(material, centred(size), centred(depth), centred(size), CYLINDER if drop else BOX)
