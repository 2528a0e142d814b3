"""Cars, vans and buses, centred on their spot and facing +z. Their windows are glass."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.shapes import CUSHION, CYLINDER, facets, surface, tubes
from glassdepth.scenes.stage import Kind, Material, Spot, centred

_CARS = "vehicles: .*(sedan|beetle|leon|peugeot|renault)"
_RUBBER = Material(colour=(0.015, 0.015, 0.015))
# Length, width, height and the waist's height in metres; then, in shares of the length from the tail, where the rear
# window starts, the roof starts and ends, and the windscreen ends.
_BODIES = {
    (4.1, 1.75, 1.46, 0.92, 0.03, 0.14, 0.56, 0.76): 5,
    (4.7, 1.82, 1.44, 0.92, 0.13, 0.28, 0.56, 0.73): 4,
    (4.6, 1.88, 1.68, 1.07, 0.02, 0.1, 0.58, 0.73): 4,
    (5.3, 1.98, 2.1, 1.25, 0.01, 0.03, 0.74, 0.87): 1.5,
}
_BUS = (11.5, 2.5, 3.05, 1.35, 0.004, 0.01, 0.975, 0.996)


@own_stream
def car(kit: Kit, spot: Spot) -> None:
    """At most 5.5 m long."""
    if spot.range_m < 28 and kit.chance(0.45) and (prop := kit.prop(_CARS, 5.5)):
        kit.place(prop, spot, refinish=0)
    else:
        _vehicle(kit, spot, kit.weighted(_BODIES))


@own_stream
def bus(kit: Kit, spot: Spot) -> None:
    if kit.chance(0.6) and (prop := kit.prop("vehicles: (city bus|truck)", 13)):
        kit.place(prop, spot, refinish=0)
    else:
        _vehicle(kit, spot, _BUS)


def _vehicle(kit: Kit, spot: Spot, body: tuple[float, ...]) -> None:
    length, width, height, waist = np.array(body[:4]) * kit.rng.uniform(0.96, 1.03, 4)
    cabin_z = (np.array(body[4:]) - 0.5) * length
    colour = kit.pick(
        [kit.grey(0.01, 0.04), kit.grey(0.15, 0.45), kit.grey(0.6, 0.8), kit.plastic().colour, kit.bright().colour]
    )
    paint = Material(colour=colour, roughness=0.03, coat=1.3)
    along = np.array([-1, -1, -0.985, -0.93, -0.75, -0.3, 0.2, 0.5, 0.75, 0.9, 0.975, 1, 1])
    bonnet = (along * length / 2 - cabin_z[3]).clip(0) / length
    girth = np.array([0, 0.72, 0.86, 0.95, 1, 1, 1, 1, 0.98, 0.92, 0.8, 0.62, 0])[:, None]
    half = np.array([(0, -1), (0.92, -1), (1, -0.7), (1, 0.3), (0.97, 0.75), (0.88, 0.98), (0.5, 1.03), (0, 1.05)])
    x, y = np.vstack([half, half[-2::-1] * (-1, 1)]).T
    top = (waist - 0.65 * bonnet)[:, None]
    hull = [
        x * girth * width / 2,
        (top + 0.2) / 2 + y * girth * (top - 0.2) / 2,
        np.outer(along * length / 2, x * 0 + 1),
    ]
    spot.put(surface(np.dstack(hull)), paint)
    _cabin(kit, spot, paint, cabin_z, width, (waist - 0.03, height))
    radius = 0.17 + 0.105 * height
    for side in (-1, 1):
        for z in (-0.3 * length, 0.31 * length):
            hub = spot.at(side * (width / 2 - 0.2), radius, z, roll=-side * np.pi / 2)
            for material, size, out in ((_RUBBER, 2.3, 0.203), (BLACK, 2, 0.22), (kit.rewound().metal(), 1.25, 0.225)):
                hub.fill(material, centred(size * radius), (0, out), centred(size * radius), CYLINDER)
        lamp_x, red = centred(0.2 * width, side * 0.29 * width), Material(colour=(0.4, 0.01, 0.01), coat=1, glow=0.1)
        spot.fill(red, lamp_x, centred(0.15, 0.78 * waist), centred(0.25, 0.11 - length / 2), CUSHION)
        spot.fill(kit.white(), lamp_x, centred(0.13, 0.7 * waist), centred(0.4, length / 2 - 0.24), CUSHION)
        spot.fill(
            paint,
            centred(0.2, side * (width / 2 + 0.04)),
            (waist, waist + 0.12),
            centred(0.08, cabin_z[3] - 0.3),
            CUSHION,
        )
        spot.fill(_RUBBER, centred(0.55 * width), (0.28, 0.42), centred(0.1, side * (length / 2 - 0.04)), CUSHION)
        plate = kit.patterned("page", (0.85, 0.85, 0.8), 0)
        spot.fill(plate, centred(0.52), (0.45, 0.56), centred(0.03, side * length / 2))


def _cabin(kit: Kit, spot: Spot, paint: Material, z: np.ndarray, width: float, y: tuple[float, float]) -> None:
    """Glass all round between the waist and the roof, with pillars and seats."""
    sill = np.array(
        [(side * 0.44 * width, y[0], at) for side, at in ((-1, z[0]), (1, z[0]), (1, z[3]), (-1, z[3]), (-1, z[0]))]
    )
    eaves = np.array(
        [
            (side * 0.36 * width, y[1] - 0.05, at)
            for side, at in ((-1, z[1]), (1, z[1]), (1, z[2]), (-1, z[2]), (-1, z[1]))
        ]
    )
    shade = kit.between(0.35, 0.8)
    spot.put(facets([sill, eaves]), Material(Kind.THIN_GLASS, (0.9 * shade, shade, shade)))
    spot.put(tubes(np.stack([sill, eaves], 1)[:4], [[0.06], [0.06], [0.035], [0.035]]), paint)
    spot.fill(paint, centred(0.78 * width), (y[1] - 0.1, y[1]), (z[1] - 0.1, z[2] + 0.1), CUSHION)
    spot.fill(_RUBBER, centred(0.82 * width), (y[0], y[0] + 0.085), (z[0] + 0.15, z[3] - 0.2))
    seat = replace(_RUBBER, colour=kit.grey(0.02, 0.1))
    for at in np.arange(z[2] - 0.6, z[1] + 0.2, -0.95):
        for side in (-1, 1):
            spot.put(tubes([(side * 0.44 * width, y[0], at), (side * 0.36 * width, y[1] - 0.05, at)], 0.04, 4), BLACK)
            spot.fill(seat, centred(0.36, side * 0.2 * width), (y[0] - 0.2, y[0] + 0.3), centred(0.14, at), CUSHION)
