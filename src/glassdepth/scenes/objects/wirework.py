"""Things of rods, wires and pipes, whose outlines are a few pixels wide. Each stands on its spot."""

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.shapes import CUSHION, CYLINDER, circle, tubes
from glassdepth.scenes.stage import Material, Spot, centred


def _finish(kit: Kit) -> Material:
    return kit.pick([kit.metal(), kit.white(), kit.bright(), BLACK])


def grille(
    spot: Spot, material: Material, width: float, height: float, pitch: tuple[float, float], wire: float
) -> None:
    """Upright and level wires in the plane z = 0, `pitch` apart."""
    uprights = [[(x, 0, 0), (x, height, 0)] for x in np.linspace(*centred(width), 2 + int(width / pitch[0]))]
    levels = [[(-width / 2, y, 0), (width / 2, y, 0)] for y in np.linspace(wire, height, 2 + int(height / pitch[1]))]
    spot.put(tubes(uprights + levels, wire / 2, 4), material)


@own_stream
def basket(kit: Kit, spot: Spot, size_m: float) -> None:
    """A round basket or bin, or a square crate or dish rack."""
    material, height, wire = _finish(kit), size_m * kit.between(0.35, 0.9), size_m * kit.between(0.01, 0.035)
    if kit.chance(0.5):
        pitch = (size_m / kit.count(5, 12), height / kit.count(1, 5))
        for side in range(4):
            grille(spot.at(yaw=side * np.pi / 2).at(z=0.4 * size_m), material, 0.8 * size_m, height, pitch, wire)
        return
    hoop, shares = circle(size_m / 2, kit.count(16, 32))[:, [0, 2, 1]], np.linspace(0, 1, kit.count(3, 7))
    hoops = np.array([hoop * (0.7 + 0.3 * share) + (0, wire + share * height, 0) for share in shares])
    for paths in (hoops, hoops.transpose(1, 0, 2)):
        spot.put(tubes(paths, wire / 2, 4), material)


@own_stream
def ladder(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """A stepladder or a drying rack."""
    material, bar = kit.pick([kit.metal, kit.wood, kit.white])(), kit.between(0.015, 0.045)
    for z, way in ((0, 1), (depth, -1)):
        side = spot.at(z=z, lean=way * np.arctan2(depth / 2, height))
        for x in centred(width):
            side.fill(material, centred(bar, x), (0, height), centred(1.5 * bar))
        for level in np.arange(0.27, height, 0.27):
            side.fill(material, centred(width), centred(0.7 * bar, level), centred(1.5 * bar))


@own_stream
def tripod(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    middle, hub = spot.at(z=depth / 2, yaw=kit.turn()), height * kit.between(0.3, 0.85)
    legs = [[(x, 0, z), (0, hub, 0)] for x, z, _ in circle(width / 2, 4)[:3]]
    middle.put(
        tubes([*legs, [(0, hub / 2, 0), (0, height, 0)]], kit.between(0.007, 0.014)), kit.pick([BLACK, kit.metal()])
    )
    middle.fill(_finish(kit), centred(0.14), (height, height + 0.1), centred(0.1), CUSHION)


@own_stream
def bicycle(kit: Kit, spot: Spot, _width: float = 0, _height: float = 0, depth: float = 0) -> None:
    """It is 1.75 m long, along x."""
    spot, paint, steel = spot.at(z=depth / 2, lean=kit.between(-0.12, 0.12)), _finish(kit), kit.metal()
    rear, front, crank = (-0.53, 0.34, 0), (0.53, 0.34, 0), (-0.1, 0.28, 0)
    seat, head, stem = (-0.26, 0.8, 0), (0.36, 0.8, 0), (0.31, 1.0, 0)
    for hub in (spot.at(*rear), spot.at(*front, yaw=kit.between(-0.4, 0.4))):
        hub.put(tubes(circle(0.32, 33), kit.between(0.014, 0.026)), BLACK)
        hub.put(tubes(circle(0.295, 33), 0.009, 4), steel)
        hub.put(tubes([[(0, 0, 0.03 * (-1) ** n), end] for n, end in enumerate(circle(0.295, 29))], 0.0013, 3), steel)
    frame = [(rear, crank), (rear, seat), (crank, (-0.3, 0.93, 0)), (seat, head), (crank, head), (front, stem)]
    spot.put(tubes(frame, 0.016), paint)
    spot.at(*stem).put(tubes([(-0.1, 0, -0.27), (0, 0, -0.15), (0, 0, 0.15), (-0.1, 0, 0.27)], 0.012), steel)
    spot.at(*crank).put(tubes(circle(0.09, 13), 0.008, 4), steel)
    spot.fill(BLACK, centred(0.26, -0.3), (0.92, 0.98), centred(0.14), CUSHION)


@own_stream
def pipework(kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
    """Pipes that rise, turn and cross, with flanges and hand wheels."""
    finishes, low, size = [_finish(kit), kit.white(), kit.metal()], np.array([-width / 2, 0, 0]), (width, height, depth)
    for _ in range(kit.count(6, 16)):
        radius, material = 0.008 + 0.075 * kit.rng.random() ** 2, kit.pick(finishes)
        corners = [low + kit.rng.random(3) * size * (1, 0, 1)]
        for axis in (1, 0, 2, kit.count(0, 1)):
            corners.append(np.where(np.arange(3) == axis, low + kit.rng.random(3) * size, corners[-1]))
        corners.append(corners[-1] * (1, 1, 0))
        starts, steps = np.array(corners[:-1]), np.diff(corners, axis=0)
        lengths = np.linalg.norm(steps, axis=1, keepdims=True) + 1e-9
        bend = np.minimum(1.5 * radius / lengths, 0.2)
        path = np.stack([starts + steps * share for share in (bend, 2 * bend, 1 - 2 * bend, 1 - bend)], 1)
        spot.put(tubes([corners[0], *path.reshape(-1, 3), corners[-1]], radius, 10), material)
        joint = spot.at(*(corners[0] + steps[0] * kit.between(0.3, 0.8)))
        joint.fill(kit.pick(finishes), centred(3.2 * radius), centred(0.05), centred(3.2 * radius), CYLINDER)
        if kit.chance(0.4):
            wheel, rim = joint.at(z=radius + 0.08), circle(0.04 + radius, 13)
            wheel.put(tubes(rim, 0.007), kit.bright())
            wheel.put(tubes([[(0, 0, -0.08), end] for end in rim[::3]], 0.005, 4), material)


@own_stream
def truss(kit: Kit, spot: Spot, width: float, height: float, length: float) -> None:
    """Two braced sides and a braced top that run along z, as of a bridge, a gantry or scaffolding."""
    material, bays = kit.pick([kit.concrete(), kit.plastic(), kit.white(), BLACK]), max(1, round(length / height / 0.7))
    rings = np.array(
        [[(x, y, z) for x, y in ((-0.5, 0), (-0.5, 1), (0.5, 1), (0.5, 0))] for z in np.linspace(-0.5, 0.5, bays + 1)]
    )
    rings = rings * (width, height, length)
    members = [
        (rings[:, :-1], rings[:, 1:]),
        (rings[:-1], rings[1:]),
        (rings[:-1, :-1], rings[1:, 1:]),
        (rings[1:, :-1], rings[:-1, 1:]),
    ]
    for ends, share in zip(members, (0.022, 0.03, 0.012, 0.012), strict=True):
        spot.put(tubes(np.stack(ends, -2), share * height, 4), material)
