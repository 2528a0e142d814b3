"""Cups, bottles, stemware, laboratory glass and clear packs, at their real sizes, and their opaque look-alikes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.shapes import CYLINDER, Mesh, circle, lathe, tubes
from glassdepth.scenes.stage import Kind, Material, Span, Spot, centred


@dataclass(frozen=True)
class Form:
    outline: tuple[tuple[float, float], ...]
    """(radius, height) from the foot up, in shares of the largest."""
    height_m: Span
    slimness: Span
    """Height over width."""
    traits: str = ""
    """What it may have or be: cap, label, handle, marks, ribs, square, plastic; `lies` if it cannot stand."""
    hollow_from: float = 0.05


_STRAIGHT = ((0.94, 0), (1, 0.03), (1, 1))
_BOTTLE = ((0.9, 0), (1, 0.04), (1, 0.58), (0.85, 0.67), (0.4, 0.77), (0.34, 1))
_JAR = ((0.9, 0), (1, 0.04), (1, 0.72), (0.85, 0.82), (0.55, 0.88), (0.55, 1))
_FOOT = ((0.9, 0), (0.85, 0.01), (0.14, 0.04), (0.09, 0.1))
_BULB = ((0.35, 0), (0.8, 0.08), (1, 0.25), (0.85, 0.42), (0.3, 0.56), (0.24, 0.62), (0.24, 1))

STEMWARE = (
    Form((*_FOOT, (0.09, 0.42), (0.7, 0.51), (1, 0.66), (0.95, 0.82), (0.78, 1)), (0.16, 0.24), (2.2, 2.8), "", 0.48),
    Form((*_FOOT, (0.11, 0.4), (0.6, 0.52), (0.85, 0.75), (0.75, 1)), (0.2, 0.24), (3.2, 3.8), "", 0.5),
    Form(((0.6, 0), (0.08, 0.03), (0.06, 0.58), (1, 1)), (0.15, 0.19), (1.4, 1.7), "", 0.65),
    Form((*_FOOT, (0.1, 0.22), (0.8, 0.34), (1, 0.55), (0.6, 1)), (0.11, 0.15), (1.3, 1.6), "", 0.3),
)
BOTTLES = (
    Form(_BOTTLE, (0.22, 0.33), (3.6, 4.2), "cap label"),
    Form(
        ((0.8, 0), (1, 0.05), (0.9, 0.4), (1, 0.65), (0.8, 0.8), (0.4, 0.92), (0.4, 1)),
        (0.17, 0.32),
        (3, 3.7),
        "cap label ribs plastic",
    ),
    Form(_JAR, (0.08, 0.2), (1.6, 2.8), "cap label square plastic"),
    Form(((0.9, 0), (1, 0.05), (1, 0.62), (0.3, 0.72), (0.25, 1)), (0.1, 0.26), (1.6, 2.6), "cap label square"),
)
TABLEWARE = (
    Form(((0.66, 0), (1, 1)), (0.07, 0.15), (1.1, 1.7), "ribs plastic"),
    Form(_STRAIGHT, (0.08, 0.16), (1.1, 2.4), "", 0.12),
    Form(_STRAIGHT, (0.08, 0.12), (1, 1.3), "handle"),
    Form(((0.75, 0), (1, 0.3), (0.7, 0.8), (0.8, 1)), (0.17, 0.26), (1.5, 2), "handle"),
    Form(((0.9, 0), (1, 0.05), (1, 0.8), (0.82, 0.88), (0.82, 1)), (0.08, 0.18), (1.1, 1.8), "cap label square"),
    Form(((0.4, 0), (0.75, 0.3), (0.93, 0.65), (1, 1)), (0.05, 0.11), (0.35, 0.5)),
    Form(((0.55, 0), (0.65, 0.3), (1, 1)), (0.018, 0.026), (0.09, 0.12), "", 0.25),
    Form(((0.5, 0), (0.9, 0.15), (1, 0.35), (0.8, 0.6), (0.4, 0.8), (0.55, 1)), (0.12, 0.32), (1.4, 2.4)),
)
PACKS = (
    Form(((0.86, 0), (0.95, 0.88), (1, 0.9), (1, 1)), (0.05, 0.11), (0.4, 0.8), "cap square plastic"),
    Form(
        ((0.75, 0), (0.9, 0.45), (1, 0.48), (0.9, 0.54), (0.78, 0.97), (0.01, 1)),
        (0.05, 0.09),
        (0.35, 0.6),
        "square ribs plastic",
    ),
    Form(((0.8, 0), (0.92, 0.85), (1, 0.9), (1, 1)), (0.02, 0.05), (0.15, 0.3), "square plastic"),
    Form(((0.97, 0), (1, 0.02), (1, 0.98), (0.97, 1), (0.01, 1)), (0.05, 0.18), (0.6, 2), "square label plastic"),
)
LABWARE = (
    Form((*_STRAIGHT[:2], (1, 0.94), (1.1, 1)), (0.055, 0.15), (1.3, 1.5), "marks"),
    Form((*_STRAIGHT[:2], (1, 0.94), (1.1, 1)), (0.055, 0.15), (1.3, 1.5), "marks plastic"),
    Form(((0.88, 0), (1, 0.07), (0.33, 0.72), (0.33, 0.96), (0.38, 1)), (0.08, 0.22), (1.6, 1.8), "marks"),
    Form(_BULB, (0.11, 0.22), (1.6, 2), "cap"),
    Form(((1, 0), (1, 0.03), (0.42, 0.05), (0.42, 1)), (0.13, 0.3), (3.2, 4), "marks plastic"),
    Form(((0.4, 0), (1, 0.04), (1, 1)), (0.09, 0.18), (6, 9), "cap lies"),
    Form(((0.3, 0), (1, 0.15), (1, 0.8), (0.6, 0.85), (0.6, 1)), (0.15, 0.28), (16, 26), "marks lies"),
    Form(
        ((0.2, 0), (0.2, 0.1), (0.7, 0.13), (0.7, 0.8), (1, 0.81), (0.3, 0.83), (1, 1)),
        (0.09, 0.16),
        (4, 5),
        "marks plastic lies",
    ),
    Form(_STRAIGHT, (0.014, 0.02), (0.15, 0.22), "", 0.15),
    Form(((0.1, 0), (0.12, 0.5), (1, 1)), (0.1, 0.17), (1.4, 1.8), "lies"),
    Form(_JAR, (0.07, 0.2), (1.9, 2.4), "cap marks"),
    Form(((0.3, 0), (1, 0.1), (1, 0.8), (0.2, 0.88), (0.15, 1)), (0.1, 0.13), (2.1, 2.4), "cap marks plastic"),
)
HOUSEHOLD = (*STEMWARE[:2], *BOTTLES, *TABLEWARE, PACKS[0])


class Vessel:
    """One of some forms, with its size and pose drawn, so that a place can be found for it before it is built."""

    def __init__(self, kit: Kit, forms: tuple[Form, ...], may_lie: bool = False) -> None:
        self._kit = kit = kit.fork("vessel")
        self._form = form = kit.pick(forms)
        self.height = kit.between(*form.height_m)
        radius = self.height / kit.between(*form.slimness) / 2
        corners = np.array(form.outline) * (radius, self.height)
        corners[:, 0] *= kit.rng.uniform(0.95, 1.05, len(corners))
        ribbed = self._has("ribs", 0.6)
        levels = np.union1d(corners[:, 1], np.linspace(0, self.height, 27 if ribbed else 12)[1:-1] + 1e-4)
        self._wall = np.column_stack([np.interp(levels, corners[:, 1], corners[:, 0]), levels])
        self._wall[1:-1:2, 0] *= 1 - 0.05 * ribbed
        self._squareness = kit.between(0.4, 1) * self._has("square", 0.9 if form in PACKS else 0.4)
        self._lying = self._has("lies", 1) or (may_lie and self.height > 2.2 * radius and kit.chance(0.25))
        self._upturned = may_lie and "cap" not in form.traits and not self._lying and kit.chance(0.12)
        self.radius = self._wall[:, 0].max() * (1 + 0.3 * self._squareness)
        self.length = max(0, self.height - self.radius) * self._lying
        """It covers the table within `radius` of a line this long, along z."""

    def _has(self, trait: str, probability: float) -> bool:
        return trait in self._form.traits and self._kit.chance(probability)

    def _turned(self, profile: Sequence[np.ndarray | tuple[float, float]]) -> Mesh:
        return lathe(np.array(profile), self._squareness, 32 if self._squareness or self.radius > 0.06 else 20)

    def _posed(self, spot: Spot) -> Spot:
        if self._upturned:
            return spot.at(y=self.height + 0.0006, lean=np.pi)
        if not self._lying:
            return spot.at(y=0.0006)
        tilts = np.linspace(-0.5, 0.5, 41)[:, None]
        lifts = (self._wall[:, 0] * np.cos(tilts) - (self._wall[:, 1] - self.height / 2) * np.sin(tilts)).max(1)
        return spot.at(y=lifts.min() + 0.0006, lean=np.pi / 2 - tilts[lifts.argmin(), 0]).at(y=-self.height / 2)

    def build(self, spot: Spot, clear: bool) -> None:
        kit, wall, spot = self._kit, self._wall, self._posed(spot)
        outside = [(0, 0), (0.97 * wall[0, 0], 0), *wall]
        inside = wall[wall[:, 1] >= self._form.hollow_from * self.height] - (kit.between(0.001, 0.003), 0)
        inside = inside.clip(0.0004)
        if clear and (self._has("plastic", 0.85) or kit.chance(0.15)):
            material = replace(kit.glass(), coat=kit.between(0, 0.4) ** 2, bump=kit.between(0, 0.25), wear_m=0.6)
            spot.put(self._turned(outside), material)
            spot.at(y=self.height, lean=np.pi / 2).put(
                tubes(circle(wall[-1, 0]), 0.0012, 4), kit.glass(Kind.SOLID_GLASS)
            )
        else:
            printed = replace(kit.packet(), tile_m=0.15)
            opaque = kit.pick([kit.plastic(), kit.bright(), kit.white(), kit.white(), kit.metal(), printed])
            material = kit.glass(Kind.SOLID_GLASS) if clear else opaque
            if clear and self._form in BOTTLES[::3] and kit.chance(0.5):
                material = replace(material, colour=kit.pick([(0.55, 0.8, 0.5), (0.85, 0.6, 0.3), (0.75, 0.9, 0.95)]))
            spot.put(self._turned([*outside, *inside[::-1], inside[0] * (0.95, 1), (0, inside[0, 1])]), material)
        if clear and not (self._lying or self._upturned) and kit.chance(0.25):
            self._pour(spot, inside * (0.97, 1) + (0, 0.0005))
        self._finish(spot, material)

    def _pour(self, spot: Spot, inside: np.ndarray) -> None:
        kit = self._kit
        wet = inside[: max(2, round(len(inside) * kit.between(0.3, 0.8)))]
        water = Material(Kind.SOLID_GLASS, refractive_index=1.33)
        tinted = replace(
            water, colour=kit.pick([(0.5, 0.08, 0.1), (0.95, 0.8, 0.35), (0.4, 0.7, 0.95), (0.5, 0.25, 0.1)])
        )
        profile = [(0, wet[0, 1]), wet[0] * (0.97, 1), *wet, wet[-1] * (0.97, 1), (0, wet[-1, 1])]
        spot.put(self._turned(profile), kit.pick([water, water, tinted, tinted, kit.plastic()]))

    def _finish(self, spot: Spot, material: Material) -> None:
        kit, wall, height = self._kit, self._wall, self.height
        if self._has("cap", 0.5):
            rim, low = wall[-1, 0] * 1.08, height - min(0.016, height / 8)
            lid = [(rim, low), (rim, height), (0.95 * rim, height + 0.002), (0, height + 0.002)]
            spot.put(self._turned(lid), kit.pick([kit.bright, kit.white, kit.metal])())
        if self._has("label", 0.25):
            band = wall[(wall[:, 1] > 0.15 * height) & (wall[:, 1] < kit.between(0.45, 0.62) * height)]
            spot.put(self._turned([*band + np.array([0.0008, 0])]), replace(kit.packet(), tile_m=0.1))
        if self._has("marks", 0.6):
            ink = kit.pick([kit.white(), kit.white(), Material(colour=(0.02, 0.05, 0.3))])
            for level in np.linspace(0.2, 0.65, 6) * height:
                reach = float(np.interp(level, wall[:, 1], wall[:, 0]))
                spot.at(y=level, lean=np.pi / 2).put(tubes(circle(reach)[:4], 0.0005, 3), ink)
        if self._has("handle", 1):
            grip = spot.at(float(np.interp(0.55 * height, wall[:, 1], wall[:, 0])), 0.55 * height, roll=-np.pi / 2)
            grip.put(tubes(circle(0.3 * height)[:13], 0.05 * height), material)


@own_stream
def tube_rack(kit: Kit, spot: Spot) -> None:
    """Test tubes in a stand 0.16 m long."""
    body, glass = kit.pick([kit.bright, kit.white, kit.wood])(), kit.glass(Kind.SOLID_GLASS)
    for level in (0, 0.05):
        spot.fill(body, centred(0.04), (level, level + 0.004), centred(0.16))
    for end in (-0.078, 0.078):
        spot.fill(body, centred(0.04), (0, 0.05), centred(0.004, end))
    for z in np.linspace(-0.06, 0.06, 6):
        if kit.chance(0.75):
            spot.fill(glass, centred(0.016), (0.005, kit.pick([0.1, 0.125])), centred(0.016, z), CYLINDER)
