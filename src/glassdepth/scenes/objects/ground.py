"""What is underfoot outdoors: its materials, and the grass, flowers and stones on it."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import plants
from glassdepth.scenes.shapes import Mesh, circle, lump, tubes
from glassdepth.scenes.stage import Material, Spot

RADIUS_M = 700.0
"""The ground ends before the depth that stands for the sky."""


def asphalt(kit: Kit) -> Material:
    return replace(
        kit.patterned("grit", kit.grey(0.09, 0.3), 2.2), wear=kit.between(0.2, 0.6), wear_m=kit.between(15, 35)
    )


def paving(kit: Kit) -> Material:
    slabs = kit.patterned(kit.pick(["tiles", "tiles", "bricks"]), kit.grey(0.2, 0.45), 2)
    slabs = kit.photographed("paving|stonetiles|redtiles|stonewall", 0.7, slabs, 0.35)
    return replace(kit.pick([slabs, slabs, kit.concrete(), asphalt(kit)]), wear=kit.between(0.3, 0.7), wear_m=14)


def grass(kit: Kit) -> Material:
    level = kit.between(0.12, 0.26)
    drawn = kit.patterned("foliage", (level * kit.between(0.5, 1.15), level, level * kit.between(0.2, 0.4)), 2.5)
    return replace(drawn, wear=kit.between(0.5, 1), wear_m=kit.between(20, 60), bump=0.4)


def earth(kit: Kit) -> Material:
    level = kit.between(0.12, 0.4)
    drawn = kit.patterned("grit", (level, 0.78 * level, 0.55 * level), 3)
    return replace(kit.photographed(r"soil|^ground|pebbles|rock\d", 1.3, drawn, 0.7), wear=0.7, wear_m=18, bump=0.5)


def wet(kit: Kit, material: Material) -> Material:
    """Darker, and shining most where the stains make puddles."""
    red, green, blue = (0.5 * channel for channel in material.colour)
    return replace(material, colour=(red, green, blue), coat=1, roughness=kit.between(0.02, 0.09), wear=0.8, bump=0.02)


def water(kit: Kit) -> Material:
    colour = (0.015, kit.between(0.02, 0.06), kit.between(0.02, 0.06))
    return Material(colour=colour, roughness=0.02, coat=1, bump=kit.between(0.03, 0.25), wear_m=12)


@own_stream
def blades(kit: Kit, spot: Spot, roots: np.ndarray, height: float, material: Material) -> None:
    """A blade of grass at each of N×3 roots. Those far from the spot are wider, so that fewer are needed."""
    width = 0.004 + 0.0012 * np.linalg.norm(roots[:, ::2], axis=1, keepdims=True)
    across = kit.rng.normal(size=roots.shape) * (1, 0, 1) * width
    tips = roots + kit.rng.normal((0, 1, 0), 0.3, roots.shape) * height * kit.rng.uniform(0.4, 1, width.shape)
    corners = np.stack([roots - across, roots + across, tips], 1).astype(np.float32)
    spot.put(Mesh(corners), replace(material, translucency=0.7, bump=0))


@own_stream
def flowers(kit: Kit, spot: Spot, roots: np.ndarray, height: float) -> None:
    """One species at N×3 roots, from daisies to sunflowers."""
    heads = roots + kit.rng.normal((0, 1, 0), (0.1, 0.13, 0.1), roots.shape) * height
    stems = np.stack([roots, (roots + heads) / 2 + kit.rng.normal(0, 0.03 * height, roots.shape), heads], 1)
    foliage, radius = plants.green(kit), 0.015 + 0.07 * height
    spot.put(tubes(stems, 0.001 + 0.006 * height, 3), foliage)
    nodes = roots + (heads - roots) * kit.rng.uniform(0.2, 0.9, (6, len(roots), 1))
    spot.put(plants.leaves(kit, nodes.reshape(-1, 3), 0.04 + 0.13 * height), foliage)
    facing = kit.rng.normal(kit.rng.normal((0, 0.6, 0), 0.7), 0.4, roots.shape)
    first = np.cross(facing, (0.1, 1, 0))
    axes = np.stack([first, np.cross(facing, first), facing], 1)
    axes /= np.linalg.norm(axes, axis=2, keepdims=True)
    rim = circle(radius, 13)
    petals = np.stack([0.4 * rim[:-1], 0.4 * rim[1:], (rim[:-1] + rim[1:]) / 2], 1)
    eye = np.stack([0.42 * rim[:-1], 0.42 * rim[1:], np.tile((0, 0, 0.1 * radius), (12, 1))], 1)
    bloom = replace(kit.pick([kit.bright, kit.bright, kit.white])(), coat=0, translucency=0.7)
    for part, material in ((petals, bloom), (eye, Material(colour=kit.pick([(0.06, 0.03, 0.01), (0.7, 0.5, 0.03)])))):
        corners = heads[:, None] + part.reshape(-1, 3) @ axes
        spot.put(Mesh(corners.reshape(-1, 3, 3).astype(np.float32)), material)


@own_stream
def rock(kit: Kit, spot: Spot, size_m: float) -> None:
    stone = kit.photographed(r"rock\d|granite", 1.2, kit.patterned("speckle", kit.grey(0.12, 0.4), 1.5))
    squashed = Spot(spot.stage, spot.at(yaw=kit.turn()).to_world * (1, kit.between(0.45, 0.9), kit.between(0.6, 1), 1))
    squashed.put(Mesh(lump(kit.rng, 0.3).corners), replace(stone, wear=0.9, wear_m=4, bump=0.7), size_m / 2)
