from dataclasses import replace

import numpy as np
import pytest

from glassdepth import Camera, GlassdepthError
from glassdepth.datasets.sample import SKY_DEPTH_M, Surface
from glassdepth.scenes.assets import Assets
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.shapes import PANE, lathe
from glassdepth.scenes.stage import Kind, Material, Spot, Stage

try:
    from glassdepth.rendering.world import World
except GlassdepthError as missing:
    pytest.skip(str(missing), allow_module_level=True)

from glassdepth.rendering.layers import trace_layers
from glassdepth.rendering.lighting import choose_lighting
from glassdepth.rendering.sensor import sensor_depth
from glassdepth.rendering.tracer import trace
from glassdepth.rendering.views import View

VIEW = View(Camera.from_field_of_view(60, 48, 48), np.zeros(3), np.diag([1.0, -1, -1]))
RAYS = VIEW.camera.rays(48, 48)
WIDE, SMALL = (-20, 20), (-0.5, 0.5)
GREEN, RED = Material(colour=(0, 1, 0), glow=1), Material(colour=(1, 0, 0), glow=1)


def between_walls(material, yaw=0.0):
    """A square 2 m before the camera, a green wall at 4 m, and a red one 1 m behind the camera."""
    spot = Spot(Stage())
    spot.at(z=-2, yaw=yaw).fill(material, SMALL, SMALL, (0, 1), PANE)
    spot.fill(GREEN, WIDE, WIDE, (-4.1, -4))
    spot.fill(RED, WIDE, WIDE, (1, 1.1))
    return spot


def layers_of(spot):
    return trace_layers(World(spot.stage), VIEW.position, VIEW.to_world, RAYS)


def colour_of(spot, **changes):
    lighting = replace(choose_lighting(Dice((0,)), spot.stage, Assets(), VIEW.position), **changes)
    return trace(World(spot.stage), VIEW, lighting, layers_of(spot).tom_mask, 0)


@pytest.mark.parametrize(
    ("kind", "surface", "seen_m", "channel"),
    [(Kind.MIRROR, Surface.MIRROR, 5, 0), (Kind.THIN_GLASS, Surface.GLASS, 4, 1)],
)
def test_depth_is_on_the_pane_while_colour_sensor_and_second_layer_go_beyond_it(kind, surface, seen_m, channel):
    spot = between_walls(Material(kind))
    layers = layers_of(spot)
    pane = (np.abs(2 * RAYS[..., :2]) < 0.5).all(2)
    np.testing.assert_array_equal(layers.surface, np.where(pane, surface, Surface.OTHER))
    np.testing.assert_array_equal(layers.tom_mask, pane)
    np.testing.assert_allclose(layers.depth_m, np.where(pane, 2, 4), atol=1e-5)
    np.testing.assert_allclose(layers.behind_m, np.where(pane, seen_m, 4), atol=1e-5)
    np.testing.assert_allclose(layers.normals, np.broadcast_to((0, 0, -1), (48, 48, 3)), atol=1e-6)
    readings = sensor_depth(layers, np.random.default_rng(0))[pane]
    assert readings.any()
    np.testing.assert_allclose(readings[readings > 0], seen_m, rtol=0.01)
    assert colour_of(spot)[24, 24].argmax() == channel


def test_the_second_layer_of_a_turned_mirror_is_the_mirror_image_of_the_wall():
    layers = layers_of(between_walls(Material(Kind.MIRROR), yaw=0.3))
    normal, images = layers.normals[24, 24], (RAYS * layers.behind_m[..., None])[layers.tom_mask]
    np.testing.assert_allclose(normal, (np.sin(0.3), 0, -np.cos(0.3)), atol=1e-6)
    originals = images - 2 * ((images - (0, 0, 2)) @ normal)[:, None] * normal
    np.testing.assert_allclose(originals[:, 2], -1, atol=1e-4)


def test_sky_and_paths_that_never_end():
    spot = Spot(Stage())
    spot.fill(Material(), WIDE, (-9, -8), (5, 6))
    spot.fill(Material(Kind.THIN_GLASS), SMALL, SMALL, (-2, 0), PANE)
    layers = layers_of(spot)
    assert (
        layers.surface[0, 0] == Surface.SKY and layers.depth_m[0, 0] == SKY_DEPTH_M and not layers.normals[0, 0].any()
    )
    assert layers.depth_m[24, 24] == pytest.approx(2) and (layers.behind_m == SKY_DEPTH_M).all()
    for z in (-1, 1):
        spot.fill(Material(Kind.MIRROR), WIDE, WIDE, (z, 2), PANE)
    assert layers_of(spot).behind_m[24, 24] == 0


@pytest.mark.parametrize(
    ("material", "surface"),
    [
        (Material(Kind.METAL), Surface.GLOSSY),
        (Material(coat=1, roughness=0.03), Surface.GLOSSY),
        (Material(coat=1, roughness=0.3), Surface.OTHER),
        (Material(Kind.SHEER, coat=0.5), Surface.OTHER),
    ],
)
def test_what_shines_or_is_sheer_is_not_tom(material, surface):
    layers = layers_of(between_walls(material))
    assert layers.surface[24, 24] == surface and not layers.tom_mask.any()
    assert layers.depth_m[24, 24] == pytest.approx(2) and np.array_equal(layers.behind_m, layers.depth_m)


def test_a_sheer_curtain_lets_its_share_of_light_through():
    green = colour_of(between_walls(Material(Kind.SHEER, coat=0.5)))[..., 1]
    assert green[24, 24] / green[4, 4] == pytest.approx(0.5, abs=0.05)


def test_normals_of_a_stretched_ball_are_its_own_despite_bumps():
    spot, angle = between_walls(Material()), np.linspace(0, np.pi, 60)
    ball = lathe(np.column_stack([np.sin(angle), -np.cos(angle)]), segments=90)
    spot.fill(Material(bump=1), (0, 0.6), (0, 0.3), (-1.5, -1.1), ball)
    layers = layers_of(spot)
    on_ball = layers.depth_m < 1.6
    slope = ((RAYS * layers.depth_m[..., None])[on_ball] - (0, 0, 1.5)) / np.square((0.6, 0.3, 0.4))
    assert on_ball.sum() > 300
    np.testing.assert_allclose(layers.normals[on_ball], slope / np.linalg.norm(slope, axis=1, keepdims=True), atol=0.04)


def test_the_sun_casts_a_shadow_where_it_should():
    spot = Spot(Stage())
    spot.fill(Material(), WIDE, WIDE, (-4.1, -4))
    spot.fill(Material(colour=(0, 0, 0)), (4.5, 5.5), SMALL, (1, 1.01))
    lit = colour_of(spot, toward_sun=np.array([1, 0, 1]) / np.sqrt(2), sunlight=np.ones(3), sky_gain=0).mean(2)
    assert lit[24, 24] < 0.05 and lit[24, 8] == pytest.approx(np.sqrt(0.5), rel=0.05)


def test_a_distant_pattern_fades_to_its_mean():
    chequers = (np.indices((256, 256)).sum(0) % 2 * 255).astype(np.uint8)[..., None].repeat(4, 2)
    spot = Spot(Stage())
    spot.fill(Material(texture=chequers, tile_m=0.9, glow=1), WIDE, WIDE, (-4.1, -4))
    assert colour_of(spot, sunlight=np.zeros(3), sky_gain=0)[4:-4, 4:-4].std() < 0.005
