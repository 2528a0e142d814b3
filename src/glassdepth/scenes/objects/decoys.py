"""Things that look like glass or a mirror and are neither. Those for walls are centred on their spot."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.objects import clutter
from glassdepth.scenes.shapes import PANE
from glassdepth.scenes.stage import Kind, Material, Spot, centred


def voile(kit: Kit) -> Material:
    colour = kit.colour(0.15, 0.85) if kit.chance(0.75) else kit.colour(0.7, 0.3)
    cloth = kit.patterned(kit.pick(["plaster", "plaster", "speckle", "weave"]), colour, 0.2, kit.between(0.35, 0.85))
    return replace(cloth, kind=Kind.SHEER, roughness=0)


def cane(kit: Kit) -> Material:
    colour = kit.pick([kit.wood().colour, kit.wood().colour, (0.02, 0.02, 0.02)])
    return replace(kit.patterned("weave", colour, 0.3, 0.95), kind=Kind.SHEER, roughness=0)


@own_stream
def window_cover(kit: Kit, spot: Spot, width: float, height: float) -> None:
    """A sheer curtain, a roller blind or shut slats, with daylight behind."""
    choice, low = kit.rng.random(), height * max(-0.5, kit.between(-1.2, 0.1))
    lit = replace(kit.paint(), glow=kit.between(0, 1.2) ** 2)
    if choice < 0.5:
        x = (-width / 2 - 0.15, width * min(0.5, kit.between(-0.1, 1)) + 0.15)
        clutter.cloth(kit, spot, x, (-height / 2 - kit.between(0.05, 0.9), height / 2 + 0.12), voile(kit), 0.025)
    elif choice < 0.72:
        spot.fill(lit, centred(width), (low, height / 2), (0, 0.003))
    elif choice < 0.88:
        pitch = kit.between(0.03, 0.07)
        for level in np.arange(height / 2, low, -pitch):
            spot.at(y=level, lean=0.3).fill(lit, centred(width), centred(1.1 * pitch), (0, 0.002))
    else:
        for middle in np.arange(-width / 2, width / 2, 0.09):
            spot.at(middle, z=0.03, yaw=0.35).fill(lit, centred(0.1), centred(height), (0, 0.002))


@own_stream
def hanging_voile(kit: Kit, spot: Spot, width: float, height: float, _depth: float) -> None:
    """Stands on its spot and divides a room."""
    clutter.cloth(kit, spot, centred(width), (kit.between(0.02, 0.6), height), voile(kit), kit.between(0.01, 0.04))


def panel_face(kit: Kit) -> Material:
    """What a frame may hold instead of a mirror: a whiteboard, lacquer, steel, cork, a collage or a painting."""
    whiteboard = replace(kit.patterned("scribbles", (0.85, 0.85, 0.85), 0, coat=1), roughness=kit.between(0.05, 0.2))
    lacquer = Material(colour=kit.colour(0.6, 0.02), roughness=kit.between(0.02, 0.15), coat=1)
    steel = replace(kit.metal(), roughness=kit.between(0.25, 0.5))
    art = kit.patterned(kit.pick(["collage", "painting", "painting"]), kit.colour(0.2, 0.5), 0, kit.pick([0, 1]))
    return kit.pick([whiteboard, whiteboard, lacquer, steel, kit.fabric(), kit.stone(), art, art, art, art])


@own_stream
def woven_back(kit: Kit, spot: Spot, width: float, height: float, frame: Material) -> None:
    """The cane or mesh back of a chair that stands on the spot."""
    for side in (-1, 1):
        spot.fill(frame, centred(0.045, side * (width - 0.045) / 2), (0.45, height), (0, 0.035))
    spot.fill(cane(kit), centred(width), (0.5, height - 0.05), (0.02, 1), PANE)
