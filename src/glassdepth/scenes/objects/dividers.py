"""What stands in a room and hides part of it. Each is a piece as `furniture` describes them."""

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import clutter, fittings
from glassdepth.scenes.stage import Spot, centred


@own_stream
def shower(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A tub or tray behind a glass screen or a curtain."""
    rim = kit.pick([0.1, 0.52])
    spot.fill(kit.tiles(), centred(width), (0, height), (0, 0.012))
    fittings.border(spot.at(lean=np.pi / 2), kit.white(), centred(width), (0, depth), (-rim, 0), 0.08)
    front = spot.at(z=depth - 0.04)
    if kit.chance(0.45):
        fittings.glazing(kit, front.at(y=(height + rim) / 2), width, height - rim, kit.metal())
    else:
        clutter.cloth(kit, front, (-width / 2, width * kit.between(-0.2, 0.5)), (0.2, height), kit.fabric())


@own_stream
def standing_mirror(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    leaning = spot.at(z=depth, lean=-np.arcsin((depth - 0.02) / height))
    fittings.framed(kit, leaning.at(y=height / 2), width, height, "mirror" if kit.chance(0.85) else "picture")


@own_stream
def partition(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    if kit.chance(0.75):
        fittings.glazing(kit, spot.at(y=height / 2, z=depth / 2), width, height, kit.pick([kit.metal, kit.joinery])())
    else:
        fittings.border(spot, kit.joinery(), centred(width), (0, height), centred(0.05, depth / 2), 0.05)


@own_stream
def block(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    spot.fill(kit.wall(), centred(width), (0, height), (0, depth))


@own_stream
def floor_lamp(kit: Kit, spot: Spot, _width: float, height: float, depth: float) -> None:
    clutter.lamp(kit, spot.at(z=depth / 2), height)
