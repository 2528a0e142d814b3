"""Open land: meadows, crops, woods, rocks, a track, a lake and hills."""

from dataclasses import dataclass, replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import buildings, ground, people, roadside, trees, vehicles
from glassdepth.scenes.shapes import DISC, surface
from glassdepth.scenes.stage import Spot, centred

_WAVES = 28


@dataclass(frozen=True)
class _Land:
    """A sum of waves, of which the long ones only grow with distance, so that cameras stand on gentle ground."""

    spot: Spot
    wavelengths_m: np.ndarray
    bearings: np.ndarray
    phases: np.ndarray
    steepness: float

    def points(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        along = x[..., None] * np.cos(self.bearings) + z[..., None] * np.sin(self.bearings)
        reach = np.hypot(x, z)[..., None] / self.wavelengths_m
        # A wave also fades where the ground's mesh has become too coarse to follow it.
        strength = (0.15 + 2 * reach).clip(max=1) * (2 - reach / 2.5).clip(0, 1)
        waves = strength * self.wavelengths_m * np.sin(2 * np.pi * along / self.wavelengths_m + self.phases)
        return np.stack([x, self.steepness * (waves.sum(-1) + 4 * (np.hypot(x, z) - 200).clip(0)), z], -1)

    def scatter(self, kit: Kit, count: int, nearest_m: float, farthest_m: float) -> np.ndarray:
        """Points that thin out with distance."""
        distance = nearest_m * (farthest_m / nearest_m) ** kit.rng.random(count)
        bearing = kit.rng.uniform(0, 2 * np.pi, count)
        return self.points(distance * np.cos(bearing), distance * np.sin(bearing))

    def spots(self, kit: Kit, count: int, nearest_m: float, farthest_m: float, above_m: float) -> list[Spot]:
        points = self.scatter(kit, count, nearest_m, farthest_m)
        return [self.spot.at(x, y, z, kit.turn()) for x, y, z in points if y > above_m]


def build(kit: Kit, spot: Spot) -> None:
    spot.stage.outdoors, spot.stage.camera_area = True, (centred(30), centred(30))
    bearings, phases = kit.rng.uniform(0, 2 * np.pi, (2, _WAVES))
    land = _Land(spot, np.geomspace(4, 600, _WAVES), bearings, phases, kit.between(0.05, 0.17) ** 2)
    level = land.points(np.zeros(1), np.zeros(1))[0, 1]
    land = replace(land, spot=spot.at(y=-level))
    radius, bearing = np.meshgrid(np.geomspace(1, ground.RADIUS_M, 130) - 1, np.linspace(0, 2 * np.pi, 200))
    arid, shore = kit.chance(0.15), level - kit.between(0.5, 2) if kit.chance(0.3) else -np.inf
    cover = ground.earth(kit) if arid else ground.grass(kit)
    land.spot.put(surface(land.points(radius * np.cos(bearing), radius * np.sin(bearing))), cover)
    if np.isfinite(shore):
        land.spot.fill(ground.water(kit), centred(1200), (shore - 1, shore), centred(1200), DISC)
    lane = _track(kit, land) if kit.chance(0.55) else np.full((1, 3), ground.RADIUS_M)
    roots = land.scatter(kit, 6000 if arid else 50_000, 0.8, 30)
    off_track = np.abs(roots[:, 0] - np.interp(roots[:, 2], lane[:, 2], lane[:, 0])) > 1.5
    roots = roots[off_track & (roots[:, 1] > shore)]
    ground.blades(kit, land.spot, roots, kit.between(0.25, 0.7) ** 2, ground.grass(kit) if arid else cover)
    if not arid and kit.chance(0.45):
        ground.flowers(
            kit, land.spot, roots[np.hypot(roots[:, 0], roots[:, 2]) > 2][:900], kit.pick([0.3, 0.5, 0.8, 1.3])
        )
    _growth(kit, land, shore, arid)
    _signs_of_life(kit, land, shore)
    for x, y, z in land.scatter(kit, 6, 0.3, 1.5):
        land.spot.at(x, y + kit.pick([0.7, 1.4, 1.6, 1.7, 1.8]), z, kit.pick([0, np.pi])).viewpoint(
            (-0.25, 0.1), kit.pick([0.4, np.pi])
        )


@own_stream
def _track(kit: Kit, land: _Land) -> np.ndarray:
    """A lane along z, perhaps with a fence and a power line. Returns points of its middle."""
    z = np.sinh(np.linspace(-4.6, 4.6, 220)) * 2.5
    x = kit.between(-12, 12) * (1 - np.cos(z / kit.between(20, 50))) + kit.between(-1, 1)
    strip = land.points(x[:, None] + np.linspace(-1, 1, 7) * kit.between(1.1, 1.8), np.repeat(z[:, None], 7, 1))
    strip[..., 1] += 0.02 + 0.002 * np.abs(z[:, None])
    land.spot.put(surface(strip), kit.pick([ground.earth, ground.earth, ground.asphalt])(kit))
    for offset, pitch, height in ((-2.6, 2.5, 1.2), (2.6, 2.5, 1.2), (4, 30, 8)):
        if kit.chance(0.45):
            posts = np.arange(-110, 110, pitch)
            roadside.line_of_poles(kit, land.spot, land.points(np.interp(posts, z, x) + offset, posts), height)
    return strip[:, 3]


@own_stream
def _growth(kit: Kit, land: _Land, shore: float, arid: bool) -> None:
    conifers, wooded = kit.pick([0, 0.15, 0.9]), not arid and kit.chance(0.35)
    for place in land.spots(kit, 45 if wooded else kit.count(4, 16), 6 if wooded else 11, 110, shore):
        trees.tree(kit, place, conifers)
    for copse in land.spots(kit, 8 if arid else 36, 80, 550, shore):
        x, _, z = copse.position
        for point in land.points(*kit.rng.normal((x, z), copse.range_m / 14, (6, 2)).T):
            if point[1] > shore:
                trees.distant_tree(kit, land.spot.at(*point))
    for place in land.spots(kit, kit.count(5, 25), 5, 70, shore):
        trees.bush(kit, place, kit.between(0.5, 2.2))
    for place in land.spots(kit, kit.pick([40, 60] if arid else [0, 6, 30]), 3, 90, shore - 0.5):
        ground.rock(kit, place, kit.between(0.3, 1) ** 2 * (0.8 + min(place.range_m, 40) / 8))


@own_stream
def _signs_of_life(kit: Kit, land: _Land, shore: float) -> None:
    for place in land.spots(kit, kit.count(0, 4), 28, 250, shore):
        buildings.building(kit, place, kit.between(8, 16), kit.count(1, 2))
    for place in land.spots(kit, kit.count(0, 4), 4, 30, shore):
        if kit.chance(0.4) and (
            prop := kit.prop("characters: .*(horse|dog|chicken)|exterior: .*(tent|rowboat|hut)", 5)
        ):
            kit.place(prop, place, refinish=0)
        else:
            kit.pick([people.person, people.person, roadside.bench, vehicles.car])(kit, place)
