"""A road that bends gently, as a frame in which to lay surfaces and stand things."""

from dataclasses import dataclass, replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import ground
from glassdepth.scenes.shapes import facets
from glassdepth.scenes.stage import Material, Span, Spot, centred

EXTENT_M = (-70.0, 230.0)
KERB_M = 0.13


@dataclass(frozen=True)
class Road:
    """It leaves its spot along -z. `across` is to the right of its middle."""

    spot: Spot
    radius_m: float
    """Of its bend, which is to the left if this is positive."""

    def points(self, along: np.ndarray, across: np.ndarray | float, height: np.ndarray | float = 0.0) -> np.ndarray:
        angle, radius = along / self.radius_m, self.radius_m + across
        return np.stack(
            np.broadcast_arrays(radius * np.cos(angle) - self.radius_m, height, -radius * np.sin(angle)), -1
        )

    def at(self, along: float, across: float, height: float = 0.0) -> Spot:
        """Its z points back along the road."""
        x, y, z = self.points(np.array(along), across, height)
        return self.spot.at(x, y, z, along / self.radius_m)

    def beside(self, along: float, across: float, height: float = 0.0) -> Spot:
        """Its z points to the middle of the road."""
        return self.at(along, across, height).at(yaw=-np.sign(across) * np.pi / 2)

    def lay(self, material: Material, across: Span, height: float, along: Span = EXTENT_M) -> None:
        """A strip with upright edges down to the ground."""
        steps = np.linspace(*along, 2 + int((along[1] - along[0]) / 5))[:, None]
        self.spot.put(
            facets(self.points(steps, np.repeat(across, 2), np.array([-0.05, height, height, -0.05]))), material
        )


@own_stream
def carriageway(kit: Kit, road: Road, lanes: int, lane_m: float, parking_m: float, rained: bool) -> None:
    """Asphalt with patches, lines and perhaps a crossing."""
    tarmac, half = ground.asphalt(kit), lanes * lane_m / 2
    tarmac = ground.wet(kit, tarmac) if rained else tarmac
    road.lay(tarmac, centred(2 * (half + parking_m)), 0)
    for index in range(kit.count(0, 6)):
        start, shade = kit.between(-10, 50), kit.between(0.6, 1.3)
        patch = replace(tarmac, colour=tuple(np.multiply(tarmac.colour, shade)))
        across = centred(kit.between(0.5, 2), kit.between(1 - half, half - 1))
        road.lay(patch, across, 0.001 + 0.0003 * index, (start, start + kit.between(1, 12)))
    if kit.chance(0.15):
        return
    paint = replace(tarmac, colour=kit.pick([kit.grey(0.7, 0.95)] * 5 + [(0.85, 0.6, 0.08)]))
    dash, gap = kit.pick([(3, 6), (1.5, 3), (3, 9), (6, 3)])
    for line in range(lanes + 1):
        across = centred(0.13, line * lane_m - half)
        if 0 < line < lanes and kit.chance(0.8):
            for start in np.arange(*EXTENT_M, dash + gap):
                road.lay(paint, across, 0.004, (start, start + dash))
        elif kit.chance(0.65):
            road.lay(paint, across, 0.004)
    if kit.chance(0.3):
        start = kit.between(3, 30)
        for across_m in np.arange(0.4 - half, half - 0.5, 1):
            road.lay(paint, (across_m, across_m + 0.5), 0.005, (start, start + 3))
