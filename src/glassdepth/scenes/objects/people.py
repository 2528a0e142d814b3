"""People, standing on their spot and facing +z."""

from dataclasses import replace

import numpy as np

from glassdepth.scenes.kit import Kit, own_stream
from glassdepth.scenes.materials import BLACK
from glassdepth.scenes.shapes import BALL, CUSHION, surface, tubes
from glassdepth.scenes.stage import Material, Spot, centred

_STANDING = "characters: (holding )?(male|female|boy|girl)"
_ADULT_M = 1.75
# Height, half the width and half the depth of an adult's trunk.
_TRUNK = np.array(
    [
        (0.84, 0.1, 0.07),
        (0.92, 0.175, 0.115),
        (1.1, 0.155, 0.11),
        (1.3, 0.175, 0.125),
        (1.44, 0.19, 0.09),
        (1.5, 0.06, 0.055),
    ]
)


@own_stream
def person(kit: Kit, spot: Spot, _width: float = 0, _height: float = 0, depth: float = 0) -> None:
    spot = spot.at(z=depth / 2)
    if kit.chance(0.9) and (prop := kit.prop(_STANDING)):
        scale = kit.between(0.94, 1.03)
        for mesh, material in prop.parts:
            shade = np.multiply(material.colour, kit.between(0.55, 1))
            spot.put(mesh, replace(material, colour=tuple(shade), roughness=0.4, coat=0.3), scale)
    else:
        figure(kit, spot, kit.between(1.55, 1.9), photographing=False)


@own_stream
def figure(kit: Kit, spot: Spot, height: float, photographing: bool) -> Spot:
    """A figure without a mesh. Returns the place of the phone that it holds up if it is `photographing`."""
    scale, girth, tone = height / _ADULT_M, kit.between(0.9, 1.25), kit.between(0.15, 1)
    spot = Spot(spot.stage, spot.to_world * (scale, scale, scale, 1))
    skin = Material(colour=(0.62 * tone, 0.4 * tone**1.2, 0.3 * tone**1.35), roughness=0.4, coat=0.5)
    top, trousers = kit.fabric(), replace(kit.fabric(), colour=kit.pick([(0.03, 0.05, 0.12), kit.grey(0.01, 0.2)]))
    angle, (level, across, through) = np.linspace(0, 2 * np.pi, 17), _TRUNK.T[..., None]
    spot.put(
        surface(np.dstack([girth * across * np.cos(angle), level + 0 * angle, girth * through * np.sin(angle)])), top
    )
    _head(kit, spot.at(y=1.63, z=0.015, yaw=kit.between(-0.5, 0.5) * (not photographing)), skin)
    stride, sleeve = kit.between(0, 0.3) * (not photographing and kit.chance(0.6)), kit.pick([3, 5])
    phone = np.array([kit.between(0, 0.15), kit.between(1.25, 1.6), kit.between(0.3, 0.4)])
    for side in (-1, 1):
        hip, ankle = np.array([side * 0.085, 0.95, 0]), np.array([side * 0.11, 0.06, side * stride])
        leg = _limb(hip, (hip + ankle) / 2 + (0, 0, 0.04), ankle)
        spot.put(tubes(leg, girth * np.array([0.095, 0.085, 0.062, 0.06, 0.045]), 10), trousers)
        spot.at(*ankle).fill(BLACK, centred(0.1), (-0.06, 0.03), (-0.07, 0.19), CUSHION)
        shoulder, raised = np.array([side * 0.18 * girth, 1.41, 0]), photographing and (side > 0 or kit.chance(0.4))
        hanging = side * 0.06, -0.54, 0.05 - side * stride
        wrist = np.add(phone, (side * 0.04, -0.07, -0.02)) if raised else np.add(shoulder, hanging)
        arm = _limb(shoulder, np.add(shoulder, (side * 0.06, -0.28, 0.12 * raised - 0.02)), wrist)
        radii = girth * np.array([0.05, 0.046, 0.04, 0.036, 0.027])
        spot.put(tubes(arm, radii, 8), skin)
        spot.put(tubes(arm[:sleeve], radii[:sleeve] + 0.007, 8), top)
        joint = centred(0.125 * girth)
        spot.at(*shoulder).fill(top, joint, joint, joint, BALL)
        spot.at(*wrist).fill(skin, centred(0.05), centred(0.15, 0.04 if raised else -0.05), centred(0.08), BALL)
    if photographing:
        spot.at(*phone).fill(kit.pick([BLACK, kit.plastic()]), centred(0.072), centred(0.15), (0.02, 0.03))
    lens = spot.at(*phone).at(y=0.05, z=0.04)
    return Spot(spot.stage, lens.to_world / (scale, scale, scale, 1))


def _limb(root: np.ndarray, joint: np.ndarray, end: np.ndarray) -> np.ndarray:
    return np.array([root, (root + joint) / 2, joint, (joint + end) / 2, end])


def _head(kit: Kit, spot: Spot, skin: Material) -> None:
    hair = kit.patterned("wood", kit.pick([(0.01, 0.008, 0.006), (0.06, 0.03, 0.012), (0.35, 0.24, 0.1)]), 0.2)
    spot.fill(skin, centred(0.15), centred(0.23), centred(0.19), BALL)
    spot.fill(skin, centred(0.1), (-0.2, 0), centred(0.1, -0.015), BALL)
    spot.fill(skin, centred(0.03), (-0.04, 0.015), (0.07, 0.112), BALL)
    spot.fill(replace(skin, colour=(0.25, 0.08, 0.07)), centred(0.045), (-0.066, -0.055), (0.06, 0.086), BALL)
    spot.fill(hair, centred(0.168), (-0.03, 0.128), (-0.108, 0.082), BALL)
    if kit.chance(0.4):
        spot.fill(hair, centred(0.19), (-kit.between(0.12, 0.3), 0.11), (-0.125, 0.02), BALL)
    for side in (-1, 1):
        spot.fill(hair, centred(0.026, side * 0.031), (0.006, 0.018), (0.07, 0.089), BALL)
