"""Things that a room shows through: railings, racks and chandeliers. None of them is ToM."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects.plants import arc
from glassdepth.scenes.shapes import BALL, CYLINDER, tubes
from glassdepth.scenes.stage import Spot, centred


@own_stream
def railing(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """Balusters under a handrail, sometimes crossed into a lattice."""
    material, bar, pitch = kit.pick([kit.metal, kit.joinery])(), kit.between(0.012, 0.05), kit.between(0.1, 0.25)
    z = centred(bar, depth / 2)
    for x in np.linspace(*centred(width), round(width / pitch) + 1):
        spot.fill(material, centred(bar, x), (0, height), z)
    for level in np.arange(height, 0, -pitch) if kit.chance(0.3) else (0.1, height):
        spot.fill(material, centred(width), centred(1.5 * bar, level), centred(1.5 * bar, depth / 2))


@own_stream
def rack_frame(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> list[float]:
    """Shelves on four posts, with no back. Returns the shelves' levels."""
    material, post = kit.pick([kit.metal, kit.joinery])(), kit.between(0.02, 0.05)
    for x in centred(width):
        for z in (post, depth - post):
            spot.fill(material, centred(post, x), (0, height), centred(post, z))
    levels = np.arange(0.12, height, kit.between(0.3, 0.5)).tolist()
    for level in levels:
        spot.fill(material, centred(width), (level - 0.02, level), (0, depth))
    return levels


@own_stream
def chandelier(kit: Kit, spot: Spot) -> None:
    """Hangs from its spot."""
    metal, drop, reach = kit.metal(), kit.between(0.4, 0.9), kit.between(0.3, 0.6)
    shade, bulb = replace(kit.white(), glow=kit.pick([0, 2, 8])), centred(kit.between(0.04, 0.14))
    spot.fill(metal, centred(0.02), (-drop, 0), centred(0.02), CYLINDER)
    for _ in range(kit.count(4, 12)):
        arm = arc(kit, reach, 2.4, -1)
        spot.at(y=-drop).put(tubes(arm, 0.008, 4), metal)
        spot.at(y=-drop).at(*arm[-1]).fill(shade, bulb, bulb, bulb, BALL)
