import os
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from conftest import picture

from glassdepth import Camera, GlassdepthError
from glassdepth.datasets.frames import list_frames
from glassdepth.geometry.clouds import point_cloud

try:
    from glassdepth.rendering.world import World
except GlassdepthError as missing:
    pytest.skip(str(missing), allow_module_level=True)

from glassdepth.rendering.assets import Assets, find_assets, load_prop
from glassdepth.rendering.kit import Kit
from glassdepth.rendering.layout import build_stage
from glassdepth.rendering.room import Room
from glassdepth.rendering.sensor import sensor_depth
from glassdepth.rendering.shapes import PANE
from glassdepth.rendering.stage import Kind, Material, Spot, Stage
from glassdepth.rendering.tracer import trace
from glassdepth.rendering.views import View, choose_lighting

CAMERA = Camera.from_field_of_view(60, 48, 48)
FACING_BACK_WALL = np.diag([1.0, -1, -1])


@pytest.mark.parametrize(("kind", "seen_m", "channel"), [(Kind.MIRROR, 5, 0), (Kind.THIN_GLASS, 4, 1)])
def test_depth_is_on_the_pane_while_colour_and_sensor_go_beyond_it(kind, seen_m, channel):
    spot, wide = Spot(Stage()), (-20, 20)
    spot.fill(Material(kind), (-0.5, 0.5), (-0.5, 0.5), (-2, 0), PANE)
    spot.fill(Material(colour=(0, 1, 0), glow=1), wide, wide, (-4.1, -4))
    spot.fill(Material(colour=(1, 0, 0), glow=1), wide, wide, (1, 1.1))
    world, rays = World(spot.stage), CAMERA.rays(48, 48) @ FACING_BACK_WALL
    depth_m, tom = (values.reshape(48, 48) for values in world.first_surface(np.zeros(3), rays.reshape(-1, 3)))
    assert tom[24, 24] and not tom[0, 0]
    np.testing.assert_allclose(depth_m, np.where(tom, 2, 4), atol=1e-4)
    readings = sensor_depth(world, np.zeros(3), rays, np.random.default_rng(0))[tom]
    assert readings.any()
    np.testing.assert_allclose(readings[readings > 0], seen_m, rtol=0.01)
    lighting = choose_lighting(Kit(np.random.default_rng(0), Assets()), spot.stage)
    assert trace(world, View(CAMERA, np.zeros(3), FACING_BACK_WALL), lighting, 48, 48, 0)[24, 24].argmax() == channel


def test_a_rooms_cloud_has_flat_square_walls():
    spot = Spot(Stage())
    Room(Kit(np.random.default_rng(0), Assets()), spot, 4, 3, 4).enclose(tiled=False)
    rays = CAMERA.rays(48, 48).reshape(-1, 3) @ (spot.at(yaw=np.pi / 4).to_world[:3, :3] @ FACING_BACK_WALL).T
    depth_m = World(spot.stage).first_surface(np.array([0, 1.5, 0]), rays)[0].reshape(48, 48)
    points = point_cloud(depth_m, np.zeros((48, 48, 3), np.uint8), CAMERA).points_m
    normals = []
    for side in (-1, 1):
        wall = points[(side * points[:, 0] > 0.1) & (np.abs(points[:, 1]) < 0.2)]
        _, spread, axes = np.linalg.svd(wall - wall.mean(0))
        assert spread[2] < 1e-3
        normals.append(axes[2])
    assert abs(normals[0] @ normals[1]) < 1e-3


def test_a_seed_fixes_a_frame_and_runs_resume_and_split(cli, tmp_path):
    small = "--size", "64x48", "--workers"
    cli("render", "--out", tmp_path / "whole", "--frames", 6, *small, 2)
    cli("render", "--out", tmp_path / "parts", "--frames", 2, "--first-seed", 4, *small, 1)
    early = {path: path.stat().st_mtime_ns for path in (tmp_path / "parts").rglob("*.npz")}
    cli("render", "--out", tmp_path / "parts", "--frames", 6, *small, 1)
    assert len(early) == 2 and all(path.stat().st_mtime_ns == time for path, time in early.items())
    whole, parts = ([entry.load() for entry in list_frames(tmp_path / name)] for name in ("whole", "parts"))
    for one, other in zip(whole, parts, strict=True):
        assert np.array_equal(one.depth_m, other.depth_m) and np.array_equal(one.colour, other.colour)
        assert (
            one.colour.shape == (48, 64, 3) and one.colour.std() > 0 and one.depth_m.min() > 0 and one.camera.cx == 31.5
        )
    assert any(sample.tom_mask.any() for sample in whole) and (tmp_path / "whole/contact-sheet.jpg").exists()
    assert "other settings" in cli("render", "--out", tmp_path / "whole", "--frames", 1, status=1)


def test_a_sheer_curtain_is_seen_through_but_is_not_tom():
    spot, wide = Spot(Stage()), (-20, 20)
    spot.fill(Material(Kind.SHEER, coat=0.5), (-0.5, 0.5), (-0.5, 0.5), (-2, 0), PANE)
    spot.fill(Material(colour=(0, 1, 0), glow=1), wide, wide, (-4.1, -4))
    world, rays = World(spot.stage), CAMERA.rays(48, 48) @ FACING_BACK_WALL
    depth_m, tom = (values.reshape(48, 48) for values in world.first_surface(np.zeros(3), rays.reshape(-1, 3)))
    assert depth_m[24, 24] == pytest.approx(2, abs=1e-4) and not tom.any()
    np.testing.assert_allclose(sensor_depth(world, np.zeros(3), rays, np.random.default_rng(0)), depth_m, rtol=0.01)
    lighting = choose_lighting(Kit(np.random.default_rng(0), Assets()), spot.stage)
    green = trace(world, View(CAMERA, np.zeros(3), FACING_BACK_WALL), lighting, 48, 48, 0)[..., 1]
    assert green[24, 24] / green[4, 4] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("style", ["busy", "tricky"])
def test_other_styles_hold_more_and_never_mix_with_plain_frames(cli, tmp_path, style):
    plain, richer = (
        [piece for seed in range(4) for piece in build_stage(Kit(np.random.default_rng(seed), Assets(), name)).pieces]
        for name in ("plain", style)
    )
    assert len(richer) > len(plain) and all(np.isfinite(mesh.corners).all() for mesh, _, _ in richer)
    assert any(material.kind == Kind.SHEER for _, material, _ in richer) == (style == "tricky")
    command = "render", "--out", tmp_path, "--frames", 2, "--size", "32x32", "--workers", 1
    cli(*command, f"--{style}")
    assert all(entry.load().depth_m.min() > 0 for entry in list_frames(tmp_path))
    assert "other settings" in cli(*command, status=1)


def test_users_assets(cli, tmp_path):
    for folder in ("meshes", "textures"):
        (tmp_path / folder).mkdir()
    trimesh.creation.box((0.5, 0.9, 0.4)).export(tmp_path / "meshes/crate.GLB", "glb")
    (tmp_path / "meshes/broken.obj").write_text("not a mesh")
    picture().save(tmp_path / "textures/floor.png")
    broken, crate = map(load_prop, find_assets([tmp_path]).listings)
    assert broken is None and crate.size_m == pytest.approx((0.5, 0.9, 0.4))
    cli(
        "render",
        "--out",
        tmp_path / "out",
        "--frames",
        1,
        "--size",
        "32x32",
        "--assets",
        tmp_path / "meshes",
        tmp_path / "textures",
    )
    assert '"textures": 1' in (tmp_path / "out/settings.json").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems find LLVM themselves")
def test_missing_llvm_names_the_install_command():
    program = "import ctypes.util; ctypes.util.find_library = lambda _: None; import glassdepth.rendering.backend"
    environment = {name: value for name, value in os.environ.items() if name != "DRJIT_LIBLLVM_PATH"}
    assert (
        "apt-get install libllvm19"
        in subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True).stderr
    )
