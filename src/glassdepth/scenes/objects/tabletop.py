"""Things set out on a level surface, which may touch and hide each other but do not overlap."""

import numpy as np

from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects.clutter import trinket
from glassdepth.scenes.objects.vessels import Form, Vessel
from glassdepth.scenes.stage import Spot


class Tabletop:
    """A rectangle centred on a spot. `snug` is the chance that a thing is pushed up against an earlier one."""

    def __init__(self, kit: Kit, spot: Spot, width: float, depth: float, snug: float) -> None:
        self._kit, self._spot, self._half, self._snug = kit.fork("tabletop"), spot, np.array([width, depth]) / 2, snug
        self._centres, self._radii = np.zeros((0, 2)), np.zeros(0)

    def claim(self, radius: float, length: float = 0.0) -> Spot | None:
        """Find room for all that is within `radius` of a line of `length` along the returned spot's z."""
        kit = self._kit.fork("claim")
        snug = len(self._radii) > 0 and kit.chance(self._snug)
        along = np.linspace(-0.5, 0.5, 1 + int(np.ceil(length / max(radius, 0.015))))[:, None] * length
        for _ in range(10):
            yaw, middle = kit.turn(), kit.rng.uniform(-1, 1, 2) * self._half
            if snug:
                neighbour = kit.count(0, len(self._radii) - 1)
                beside = (self._radii[neighbour] + radius + 0.001) * np.array([np.cos(yaw), -np.sin(yaw)])
                middle = self._centres[neighbour] + beside
            centres = middle + along * (np.sin(yaw), np.cos(yaw))
            gaps = np.linalg.norm(centres[:, None] - self._centres, axis=2) - self._radii - radius
            if (gaps > 0).all() and (np.abs(centres) + radius / 2 < self._half).all():
                self._centres = np.vstack([self._centres, centres])
                self._radii = np.append(self._radii, np.full(len(centres), radius))
                return self._spot.at(middle[0], 0, middle[1], yaw)
        return None

    def set_vessels(self, forms: tuple[Form, ...], count: int, clear: float, may_lie: bool = True) -> None:
        """`clear` is the share of them that are glass."""
        for _ in range(count):
            vessel, is_clear = Vessel(self._kit, forms, may_lie), self._kit.chance(clear)
            if spot := self.claim(vessel.radius, vessel.length):
                vessel.build(spot, is_clear)

    def set_trinkets(self, count: int, largest_m: float = 0.22, clearance: float = 0.55) -> None:
        """Each keeps `clearance` times its size free around it. Under a half, they may run into each other."""
        kit = self._kit.fork("trinkets")
        for _ in range(count):
            size_m = largest_m * kit.between(0.5, 1)
            if spot := self.claim(clearance * size_m):
                trinket(kit, spot, size_m)
