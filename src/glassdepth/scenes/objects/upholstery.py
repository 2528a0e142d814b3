"""Beds and sofas. Each is a piece as `furniture` describes them."""

from statistics import fmean

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import clutter
from glassdepth.scenes.patterns import noise
from glassdepth.scenes.shapes import BALL, CUSHION, surface
from glassdepth.scenes.stage import Spot, cells, centred


def _pillows(kit: Kit, spot: Spot, width: float, share: float) -> None:
    for x in cells(centred(width), 0.6, 0.04):
        if kit.chance(share):
            leaning = spot.at(fmean(x), lean=-kit.between(0.3, 1.1), roll=kit.between(-0.2, 0.2))
            leaning.fill(kit.fabric(), centred(x[1] - x[0]), (0, 0.42), centred(0.16), kit.pick([CUSHION, BALL]))


@own_stream
def bed(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    body, level = kit.joinery(), kit.between(0.45, 0.68)
    spot.fill(body, centred(width), (0, height), (0, 0.06))
    spot.fill(body, centred(width - 0.12), (0.05, level - 0.15), (0, depth - 0.06))
    z, x = np.mgrid[0:1.2:36j, -1.3:1.3:36j]
    overhang = np.hypot((np.abs(x) - 0.95).clip(0) / 0.35, (z - 0.97).clip(0) / 0.23).clip(0, 1)
    wrinkles = kit.between(0.004, 0.03) * noise(kit.rng, 1.8, size=36)
    ripple = 1 + overhang * noise(kit.rng, 1, size=36) * 0.015
    y = level + wrinkles - overhang**1.4 * level * kit.between(0.55, 0.95)
    spot.put(surface(np.dstack([x.clip(-1, 1) * ripple * width / 2, y, z.clip(0, 1) * ripple * depth])), kit.fabric())
    _pillows(kit, spot.at(y=level, z=0.42), width, 0.9)
    clutter.scatter(kit, spot.at(y=level), centred(width - 0.4), (0.7, depth - 0.3), 2, 0.4)


@own_stream
def sofa(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    cover, arm = kit.fabric(), kit.between(0.12, 0.26)
    spot.fill(cover, centred(width - 0.06), (0.04, 0.3), (0.03, depth - 0.05))
    for side in (-1, 1):
        spot.fill(cover, centred(arm, side * (width - arm) / 2), (0.03, 0.64), (0, depth), CUSHION)
    for x in cells(centred(width - 1.6 * arm), 0.7, -0.01):
        spot.fill(cover, x, (0.26, 0.48), (0.15, depth), CUSHION)
        spot.fill(cover, x, (0.2, height), (0, 0.32), CUSHION)
    _pillows(kit, spot.at(y=0.46, z=0.52), width - 2 * arm, 0.4)
