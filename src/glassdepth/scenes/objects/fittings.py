"""Mirrors, panes and their look-alikes. Each is centred on its spot, in front of the plane z = 0."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.objects import decoys
from glassdepth.scenes.objects.clutter import cloth
from glassdepth.scenes.shapes import BALL, CYLINDER, PANE, moulding, outline, plate
from glassdepth.scenes.stage import Material, Span, Spot, centred

WALL_M = 0.14


def viewing_distance(width: float, height: float) -> Span:
    size = np.sqrt(width * height)
    return max(0.7, size), 1.5 + 2 * size


@own_stream
def framed(kit: Kit, spot: Spot, width: float, height: float, content: str) -> None:
    """A "mirror", "picture", "panel" or "empty" frame. They share their frames, so a frame gives nothing away."""
    odd_shape = kit.chance(0.3 if content == "mirror" and width < 1.3 else 0.08)
    shape = kit.pick(["oval", "oval", "oval", "rounded", "arch", "octagon"]) if odd_shape else "rectangle"
    if shape == "oval" and kit.chance(0.6):
        width = height = min(width, height)
    frameless = content != "empty" and kit.chance(0.33 if content == "mirror" else 0.2)
    border = 0.003 if frameless else min(kit.between(0.1, 0.35) ** 2, min(width, height) / 5)
    loop = outline(shape) * (width - 2 * border, height - 2 * border)
    proud = kit.between(0.006, 0.03)
    ridges = np.full(2, proud) if frameless else proud + kit.rng.uniform(0.002, 0.025, kit.count(2, 5))
    ornate = kit.patterned(kit.pick(["speckle", "blotches"]), kit.pick([(0.6, 0.42, 0.15), (0.5, 0.5, 0.5)]), 0.15, 1)
    spot.put(moulding(loop, border, ridges), kit.pick([kit.joinery(), kit.joinery(), kit.metal(), ornate, BLACK]))
    face = spot.at(z=proud)
    if content == "mirror":
        convex = shape == "oval" and kit.chance(0.12)
        face.put(plate(loop, bulge=0.06 * width * convex), kit.mirror())
    elif content == "picture":
        mounted = not frameless and kit.chance(0.5)
        if mounted:
            face.put(plate(loop), kit.white())
        face.at(z=0.001).put(plate(loop * (kit.between(0.55, 0.85) if mounted else 1)), kit.picture())
    elif content == "panel":
        face.put(plate(loop), decoys.panel_face(kit))
    if content in {"mirror", "panel"} or kit.chance(0.2):
        spot.attract(viewing_distance(width, height))


@own_stream
def table_mirror(kit: Kit, spot: Spot) -> None:
    """A small mirror on a foot. Unlike the rest, it stands on its spot."""
    width, lift, foot = kit.between(0.16, 0.4), kit.between(0.01, 0.14), kit.metal()
    height = width * kit.between(1, 1.5)
    spot.fill(foot, centred(0.12), (0, 0.012), centred(0.12), CYLINDER)
    spot.fill(foot, centred(0.015), (0, lift + 0.1), (-0.045, -0.03), CYLINDER)
    face = spot.at(y=lift + height / 2, yaw=kit.between(-0.5, 0.5), lean=-kit.between(0, 0.3))
    framed(kit, face, width, height, "mirror" if kit.chance(0.75) else "picture")


@own_stream
def screen(kit: Kit, spot: Spot, width: float) -> None:
    """A television or monitor: dark and glossy, but not ToM."""
    x, y = centred(width), centred(width * 0.58)
    spot.fill(BLACK, x, y, (0, 0.05))
    off = Material(colour=(0.008, 0.008, 0.01), roughness=kit.between(0.03, 0.2), coat=1)
    face = replace(kit.picture(), glow=kit.between(0.1, 0.6)) if kit.chance(0.35) else off
    spot.fill(face, centred(width * 0.95), centred(width * 0.53), (0.052, 1), PANE)


def border(spot: Spot, material: Material, x: Span, y: Span, z: Span, width: float) -> None:
    """Four bars just inside a rectangle."""
    for edge in ((x[0], x[0] + width), (x[1] - width, x[1])):
        spot.fill(material, edge, y, z)
    for edge in ((y[0], y[0] + width), (y[1] - width, y[1])):
        spot.fill(material, (x[0] + width, x[1] - width), edge, z)


@own_stream
def glazing(kit: Kit, spot: Spot, width: float, height: float, frame: Material) -> None:
    """A pane in a frame, perhaps divided by bars."""
    x, y, z = centred(width), centred(height), (-0.02, 0.02)
    border(spot, frame, x, y, z, kit.between(0.015, 0.08))
    cell_m = kit.pick([0.3, 0.6, 0.8, 1.2, 3])
    bar = kit.between(0.015, 0.03 if cell_m < 0.5 else 0.07)
    for middle in np.linspace(*x, round(width / cell_m) + 1)[1:-1]:
        spot.fill(frame, centred(bar, middle), y, (-0.018, 0.018))
    for middle in np.linspace(*y, round(height / cell_m / 1.3) + 1)[1:-1]:
        spot.fill(frame, x, centred(bar, middle), (-0.016, 0.016))
    spot.fill(kit.glass(), x, y, (0, 1), PANE)
    if kit.chance(0.5):
        spot.attract(viewing_distance(width, height))


@own_stream
def casing(kit: Kit, spot: Spot, width: float, height: float) -> None:
    """The boards that line an opening in a wall."""
    board = kit.between(0.04, 0.1)
    outer = 2 * board - 0.01
    border(spot, kit.trim, centred(width + outer), centred(height + outer), (-WALL_M - 0.015, 0.018), board)


@own_stream
def window(kit: Kit, spot: Spot, width: float, height: float) -> None:
    if kit.chance(0.7):
        casing(kit, spot, width, height)
    glazing(kit, spot.at(z=-kit.between(0.03, 0.11)), width, height, kit.trim if kit.chance(0.7) else kit.metal())
    spot.at(z=0.22).light(width * height * kit.between(0.3, 1.5), (width, height, 0), (0, 0, 1), daylight=True)
    if kit.chance(0.35):
        decoys.window_cover(kit, spot, width, height)
        spot.attract(viewing_distance(width, height))
    elif kit.chance(0.35):
        slat, pitch, tilt = (
            replace(kit.white(), glow=kit.between(0, 0.4)),
            kit.between(0.03, 0.07),
            kit.between(0.5, 1.4),
        )
        for level in np.arange(height / 2, height * max(-0.5, kit.between(-1, 0.3)), -pitch):
            spot.at(y=level, lean=tilt).fill(slat, centred(width), (0, 0.002), centred(pitch))
    if kit.chance(0.5):
        curtain = replace(kit.fabric(), glow=kit.between(0, 0.2))
        drawn, y = width * kit.between(0.05, 0.5), (-height / 2 - kit.between(0.1, 0.9), height / 2 + 0.15)
        cloth(kit, spot.at(z=0.03), (-width / 2 - 0.2, drawn - width / 2), y, curtain)
        cloth(kit, spot.at(z=0.03), (width / 2 - drawn, width / 2 + 0.2), y, curtain)


@own_stream
def door_leaf(kit: Kit, spot: Spot, width: float, height: float) -> None:
    """A panelled, glazed or mirrored door."""
    if kit.chance(0.15):
        glazing(kit, spot, width, height, kit.trim)
    else:
        spot.fill(kit.trim, centred(width), centred(height), (-0.02, 0.02))
        if kit.chance(0.18):
            framed(kit, spot.at(z=0.02), width * kit.between(0.45, 0.7), height * 0.7, "mirror")
        elif kit.chance(0.6):
            for x in (centred(width * 0.3, side * width * 0.2) for side in (-1, 1)):
                for y in ((-0.42 * height, -0.08 * height), (0, 0.42 * height)):
                    border(spot, kit.trim, x, y, (-0.028, 0.028), 0.02)
    spot.fill(kit.metal(), centred(0.06, width / 2 - 0.07), centred(0.06), (-0.08, 0.08), BALL)


@own_stream
def doorway(kit: Kit, spot: Spot, width: float, height: float) -> None:
    """An opening with a closed door, an open one or none."""
    if kit.chance(0.8):
        casing(kit, spot, width, height)
    if width < 1.05 and kit.chance(0.7):
        swing = kit.between(0.8, 1.9) * kit.pick([-1, 1]) if kit.chance(0.55) else 0
        door_leaf(kit, spot.at(-width / 2, z=-0.03, yaw=swing).at(width / 2), width, height)
    if kit.chance(0.7):
        spot.attract(viewing_distance(width, height))
