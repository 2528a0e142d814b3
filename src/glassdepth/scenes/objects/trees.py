"""Trees, bushes and hedges. Far ones have fewer and larger sprigs, which cover as much."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects.plants import green
from glassdepth.scenes.shapes import Mesh, tubes
from glassdepth.scenes.stage import Material, Spot, centred

_MOST_SPRIGS = 16_000


def _foliage(kit: Kit) -> Material:
    leaf = replace(green(kit), coat=0, tile_m=kit.between(2, 5))
    return replace(leaf, colour=(kit.between(0.2, 0.45), kit.between(0.1, 0.25), 0.03)) if kit.chance(0.08) else leaf


def _bark(kit: Kit) -> Material:
    drawn = kit.patterned("wood", kit.pick([(0.09, 0.065, 0.04), (0.14, 0.12, 0.09), (0.05, 0.04, 0.03)]), 0.7)
    return replace(drawn, wear=0.8, bump=0.8, wear_m=1.5)


def _sprigs(kit: Kit, spot: Spot, clumps: np.ndarray, radius: float, area_m2: float, material: Material) -> None:
    """Triangles of `area_m2` in all, around N×3 clumps."""
    size = 0.03 + 0.008 * max(spot.range_m, 4)
    count = int(np.clip(area_m2 / (0.8 * size**2), 60, _MOST_SPRIGS))
    size = np.sqrt(area_m2 / count / 0.8)
    outward = kit.rng.standard_normal((count, 3), np.float32)
    outward *= kit.rng.random((count, 1), np.float32) ** 0.4 / np.linalg.norm(outward, axis=1, keepdims=True)
    middles = clumps[kit.rng.integers(len(clumps), size=count)] + radius * outward * (1, 0.75, 1)
    corners = middles[:, None] + 0.7 * size * kit.rng.standard_normal((count, 3, 3), np.float32).clip(-1.4, 1.4) * (
        1.1,
        0.8,
        1.1,
    )
    spot.put(Mesh(corners.astype(np.float32)), material)


def _branches(kit: Kit, starts: np.ndarray, ends: np.ndarray, radius: float, taper: float) -> Mesh:
    share = np.linspace(0, 1, 5)[:, None]
    lengths = np.linalg.norm(ends - starts, axis=1)[:, None, None]
    wander = kit.rng.normal(0, 0.05, (len(ends), 5, 3)) * lengths * np.sin(np.pi * share)
    paths = starts[:, None] + (ends - starts)[:, None] * share + wander
    return tubes(paths, radius * np.linspace(1, taper, 5), 8 if radius > 0.1 else 4)


@own_stream
def broadleaf(kit: Kit, spot: Spot, height: float, bare: bool = False) -> None:
    """A trunk that forks into limbs, each of which ends in boughs with a clump of leaves."""
    reach, fork, girth = (
        height * kit.between(0.26, 0.45),
        max(1.8, height * kit.between(0.15, 0.3)),
        height / kit.between(38, 60),
    )
    bark, limbs, boughs = _bark(kit), kit.count(7, 11), 7 if spot.range_m < 70 else 4
    level, bearing = np.linspace(0.15, 0.85, limbs), 2.4 * np.arange(limbs) + kit.turn()
    out = reach * 0.75 * np.sqrt(1 - (2 * level - 0.85) ** 2) * kit.rng.uniform(0.6, 1.1, limbs)
    elbows = np.column_stack([out * np.cos(bearing), fork + level * (height - fork), out * np.sin(bearing)])
    crotches = np.outer(fork + 0.45 * level * (height - fork), (0, 1, 0))
    roots = (elbows + (crotches - elbows) * kit.rng.uniform(0, 0.3, (boughs, limbs, 1))).reshape(-1, 3)
    tips = roots + kit.rng.normal((0, 0.15, 0), 0.27, roots.shape) * reach
    spot.put(
        tubes(np.outer([-0.5, 0.3, fork, crotches[-1, 1]], (0, 1, 0)), girth * np.array([1.5, 1.05, 0.85, 0.4]), 10),
        bark,
    )
    spot.put(_branches(kit, crotches, elbows, 0.45 * girth, 0.35), bark)
    if bare or spot.range_m < 40:
        spot.put(_branches(kit, roots, tips, 0.16 * girth, 0.4), bark)
    if bare:
        stems = (roots + (tips - roots) * kit.rng.uniform(0.3, 1, (5, len(tips), 1))).reshape(-1, 3)
        twigs = np.stack([stems, stems + kit.rng.normal((0, 0.15, 0), 0.15, stems.shape) * reach], 1)
        spot.put(tubes(twigs, [0.07 * girth, 0.03 * girth], 3), bark)
    else:
        _sprigs(kit, spot, tips, 0.26 * reach, reach * (height - fork) * kit.between(5, 11), _foliage(kit))


@own_stream
def conifer(kit: Kit, spot: Spot, height: float) -> None:
    reach, level, bearing = height * kit.between(0.15, 0.28), kit.rng.random(90) ** 1.3, kit.rng.uniform(0, 7, 90)
    out = reach * (1.02 - level) * np.linspace(0.3, 1, 4)[:, None]
    y = height * (0.15 + 0.85 * level) - 0.25 * out
    clumps = np.dstack([out * np.cos(bearing), y, out * np.sin(bearing)]).reshape(-1, 3)
    spot.put(tubes([(0, -0.5, 0), (0, height, 0)], [height / 60, 0.02], 8), _bark(kit))
    needles = replace(_foliage(kit), colour=(0.03, kit.between(0.06, 0.11), 0.035), translucency=0.2)
    _sprigs(kit, spot, clumps, 0.2 * reach, 6 * reach * height, needles)


@own_stream
def tree(kit: Kit, spot: Spot, conifers: float = 0.15, bare: bool = False) -> None:
    if kit.chance(conifers):
        conifer(kit, spot, kit.between(6, 20))
    else:
        broadleaf(kit, spot, kit.between(6, 17), bare)


@own_stream
def distant_tree(kit: Kit, spot: Spot) -> None:
    """Only a crown, since no branch would show."""
    height = kit.between(8, 18)
    clumps = kit.rng.normal((0, 0.5, 0), (0.15, 0.2, 0.15), (10, 3)) * height
    _sprigs(kit, spot, clumps, 0.2 * height, 2 * height**2, _foliage(kit))


@own_stream
def bush(kit: Kit, spot: Spot, height: float) -> None:
    clumps = kit.rng.uniform((-0.5, 0.15, -0.5), (0.5, 0.75, 0.5), (12, 3)) * height
    _sprigs(kit, spot, clumps, 0.3 * height, 7 * height**2, _foliage(kit))


@own_stream
def hedge(kit: Kit, spot: Spot, width: float, height: float) -> None:
    foliage = _foliage(kit)
    spot.fill(replace(foliage, tile_m=1, wear=1, translucency=0), centred(width), (0, height - 0.1), centred(0.5))
    clumps = kit.rng.uniform((-width / 2, 0.1, -0.3), (width / 2, height - 0.05, 0.3), (round(40 * width), 3))
    _sprigs(kit, spot, clumps, 0.15, 2.5 * width * height, foliage)


@own_stream
def skyline(kit: Kit, spot: Spot, distance_m: float) -> None:
    """Woods all around, so that the ground does not end in a ruled line."""
    for bearing in np.arange(0, 2 * np.pi, 0.15):
        if kit.chance(0.85):
            wood, width = spot.at(yaw=bearing).at(z=distance_m * kit.between(0.8, 1.2)), 0.11 * distance_m
            clumps = kit.rng.uniform((-width, 0, -8), (width, kit.between(6, 16), 8), (30, 3))
            _sprigs(kit, wood, clumps, 4, 90 * width, _foliage(kit))
