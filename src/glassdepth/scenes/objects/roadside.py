"""Street furniture. Each stands on its spot, with the road toward +z."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.objects import glasswork, people, trees, wirework
from glassdepth.scenes.shapes import BALL, CUSHION, CYLINDER, outline, plate, tubes
from glassdepth.scenes.stage import Material, Spot, centred

_PROPS = "exterior: .*(bench|bank|trashcan|hydrant|mailbox|railing)|vehicles: (scooter|yamaha)|: cone"
_UP = np.array([0, 1, 0])


def _post(kit: Kit, spot: Spot, height: float, radius: float) -> Material:
    material = Material(colour=kit.pick([kit.grey(0.2, 0.45), kit.grey(0.01, 0.05)]), roughness=0.35, coat=1)
    spot.put(tubes([(0, -0.3, 0), (0, height, 0)], [radius, 0.7 * radius], 8), material)
    return material


@own_stream
def street_lamp(kit: Kit, spot: Spot) -> None:
    height, arm = kit.between(4.5, 9), kit.between(0.3, 2.2)
    material = _post(kit, spot, height, 0.08)
    spot.put(tubes([(0, height, 0), (0, height + 0.35, 0.3 * arm), (0, height + 0.5, arm)], 0.04), material)
    head = spot.at(y=height + 0.45, z=arm)
    head.fill(material, centred(0.3), (0, 0.16), centred(0.7), CUSHION)
    head.fill(Material(colour=(0.9, 0.8, 0.6), glow=1), centred(0.22), (-0.05, 0.05), centred(0.45), CUSHION)
    head.at(y=-0.3).light(height**2, (0.2, 0, 0.4), (0, -0.8, 0))


@own_stream
def sign(kit: Kit, spot: Spot) -> None:
    height, loop = (
        kit.between(2.3, 3),
        outline(kit.pick(["oval", "oval", "rectangle", "octagon"])) * kit.between(0.5, 0.75),
    )
    _post(kit, spot, height, 0.035)
    face = spot.at(y=height, yaw=kit.pick([-1.57, 1.57])).at(z=0.04)
    face.put(plate(loop), kit.bright())
    face.at(z=0.005).put(plate(0.72 * loop), kit.pick([kit.white, kit.packet])())


@own_stream
def traffic_light(kit: Kit, spot: Spot) -> None:
    _post(kit, spot, 3, 0.06)
    head, lit = spot.at(y=2.4, yaw=kit.pick([-1.57, 1.57])), kit.count(0, 2)
    head.fill(BLACK, centred(0.3), (0, 0.95), centred(0.25))
    for index, colour in enumerate([(0.02, 0.5, 0.2), (0.6, 0.35, 0.02), (0.6, 0.02, 0.02)]):
        lamp = Material(colour=colour, glow=4 * (index == lit))
        head.fill(lamp, centred(0.2), centred(0.2, 0.17 + 0.3 * index), centred(0.08, 0.12), BALL)


@own_stream
def bollard(kit: Kit, spot: Spot) -> None:
    """Or a litter bin."""
    across = centred(kit.pick([0.1, 0.15, 0.45]))
    spot.fill(kit.pick([BLACK, kit.concrete(), kit.metal()]), across, (0, kit.between(0.8, 1)), across, CYLINDER)


@own_stream
def bench(kit: Kit, spot: Spot) -> None:
    slats = kit.wood()
    for y, z in ((0.44, 0.18), (0.44, 0.06), (0.44, -0.06), (0.6, -0.17), (0.74, -0.2)):
        spot.at(y=y, z=z, lean=1.3 * (y > 0.5)).fill(slats, centred(1.7), centred(0.03), centred(0.1))
    spot.put(
        tubes(
            [[(x, 0, 0.2), (x, 0.41, 0.2), (x, 0.41, -0.15), (x, 0.8, -0.24), (x, 0, -0.25)] for x in (-0.7, 0.7)], 0.02
        ),
        BLACK,
    )


@own_stream
def shelter(kit: Kit, spot: Spot) -> None:
    glasswork.glass_front(kit, spot.at(z=-0.6), 3.4, 2.2, 0.1)
    glasswork.glass_front(kit, spot.at(-1.7, yaw=np.pi / 2), 1.1, 2.2, 0.1)
    spot.fill(kit.picture(), (1.62, 1.72), (0.15, 2.2), centred(1.1))
    spot.fill(kit.metal(), centred(3.6), (2.2, 2.28), centred(1.5))


@own_stream
def oddment(kit: Kit, spot: Spot) -> None:
    """Anything or anyone that stands on a pavement."""
    near = spot.range_m < 40
    if near and kit.chance(0.3):
        people.person(kit, spot.at(yaw=kit.pick([-1.57, 1.57, kit.turn()])))
    elif near and kit.chance(0.3) and (prop := kit.prop(_PROPS, 2.7)):
        kit.place(prop, spot)
    else:
        kit.pick([sign, sign, sign, traffic_light, bollard, bollard, bench, wirework.bicycle if near else sign])(
            kit, spot
        )


@own_stream
def boundary(kit: Kit, spot: Spot, width: float) -> None:
    """A hedge, a wall, railings or a fence, along x."""
    height, form = kit.between(0.8, 2), kit.rng.random()
    if form < 0.3:
        trees.hedge(kit, spot, width, height)
    elif form < 0.55:
        spot.fill(kit.pick([kit.bricks, kit.concrete, kit.masonry])(), centred(width), (-0.5, height), centred(0.25))
        spot.fill(kit.concrete(), centred(width), (height, height + 0.06), centred(0.33))
    elif form < 0.8:
        wirework.grille(spot, kit.pick([BLACK, kit.white()]), width, height, (0.13, 1), 0.022)
    else:
        boards, board = replace(kit.pick([kit.wood, kit.white])(), coat=0, wear=0.5), kit.between(0.06, 0.13)
        for x in np.arange(-width / 2, width / 2, 0.15):
            spot.fill(boards, (x, x + board), (0, height), (0, 0.02))
        for level in (0.25, 0.75):
            spot.fill(boards, centred(width), centred(0.08, level * height), (-0.04, 0))


@own_stream
def line_of_poles(kit: Kit, spot: Spot, feet: np.ndarray, height: float) -> None:
    """Poles at N×3 places, with sagging wires between them: a power line if they are tall, or else a field's fence."""
    wood, tall = replace(kit.patterned("wood", kit.grey(0.06, 0.3), 1), wear=0.8), height > 3
    spot.put(tubes(np.stack([feet - 0.5 * _UP, feet + height * _UP], 1), 0.11 if tall else 0.05, 8), wood)
    share, thick = np.linspace(0, 1, 7)[:, None], not tall and kit.chance(0.5)
    spans = feet[:-1, None] + np.diff(feet, axis=0)[:, None] * share - share * (1 - share) * (0, 2.5 * tall, 0)
    for level in (0.99, 0.93, 0.87) if tall else (0.9, 0.6, 0.3):
        spot.at(y=level * height).put(
            tubes(spans, 0.035 if thick else 0.012 if tall else 0.004, 4), wood if thick else BLACK
        )
