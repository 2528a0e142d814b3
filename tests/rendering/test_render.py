import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import picture

from glassdepth import GlassdepthError
from glassdepth.datasets.frames import list_frames
from glassdepth.datasets.sample import SKY_DEPTH_M, Surface
from glassdepth.scenes.assets import Assets
from glassdepth.scenes.dice import Dice

try:
    from glassdepth.rendering.backend import dr
except GlassdepthError as missing:
    pytest.skip(str(missing), allow_module_level=True)

from glassdepth.rendering.frames import RENDERER_VERSION, Scene, size_of
from glassdepth.rendering.views import choose_field_of_view, choose_view


@pytest.fixture(scope="module")
def bench():
    return Scene(0, Assets(), "lab_bench")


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
        assert one.colour.shape == one.normals.shape == (48, 64, 3) and one.camera.cx == 31.5
        assert one.colour.std() > 0 and one.depth_m.min() > 0
    assert any(sample.tom_mask.any() for sample in whole) and (tmp_path / "whole/contact-sheet.jpg").exists()
    assert "size was [64, 48] and is now mixed" in cli("render", "--out", tmp_path / "whole", "--frames", 1, status=1)


def test_a_folder_records_its_renderer_and_assets_and_refuses_others(cli, tmp_path):
    picture().save(tmp_path / "a.png")
    picture().save(tmp_path / "b.png")
    command = "render", "--out", tmp_path / "out", "--frames", 1, "--assets"
    cli(*command, tmp_path / "a.png")
    assert list_frames(tmp_path / "out")[0].load().depth_m.shape[::-1] == size_of(0)
    assert json.loads((tmp_path / "out/settings.json").read_text())["renderer"] == RENDERER_VERSION
    assert "assets was" in cli(*command, tmp_path / "b.png", status=1)
    old = shutil.copytree(Path(__file__).parents[1] / "stored/v1/frames", tmp_path / "old")
    assert "renderer was not recorded" in cli("render", "--out", old, "--frames", 1, "--size", "28x28", status=1)


def test_shapes_and_lenses_are_mixed():
    sizes = np.array([size_of(seed) for seed in range(1000)])
    assert not (sizes % 14).any() and (sizes.min(1) > 600).mean() == pytest.approx(0.04, abs=0.015)
    assert {4 / 3, 3 / 4, 3 / 2, 1} < set(sizes[:, 0] / sizes[:, 1])
    fields = np.array([choose_field_of_view(Dice((seed,)), *size) for seed, size in enumerate(sizes)])
    assert 20 <= fields.min() < 22 and 97 < fields.max() <= 100 and 50 < np.median(fields) < 65


@pytest.mark.parametrize("kind", ["bathroom", "lab_bench", "street"])
def test_a_frames_maps_agree(kind):
    sample = Scene(2, Assets(), kind).render(6, 168, 126)
    sky, tom = sample.surface == Surface.SKY, sample.tom_mask
    assert np.array_equal(tom, np.isin(sample.surface, (Surface.MIRROR, Surface.GLASS))) and tom.any()
    assert np.array_equal(sky, sample.depth_m == SKY_DEPTH_M) and sky.any() == (kind == "street")
    assert np.array_equal(sample.behind_m[~tom], sample.depth_m[~tom])
    assert ((sample.behind_m >= sample.depth_m) | (sample.behind_m == 0)).all()
    down, across = np.gradient(sample.camera.rays(168, 126) * sample.depth_m[..., None], axis=(0, 1))
    slope = np.cross(down, across)
    cosines = ((slope * sample.normals).sum(2) / np.linalg.norm(slope, axis=2))[~sky]
    assert np.median(cosines) > np.cos(np.radians(1))


def test_a_camera_move_shifts_the_same_view(bench):
    still, moved = (bench.render(0, 56, 42, (0, 0, ahead)) for ahead in (0, 0.02))
    assert still.camera == moved.camera
    assert np.median((still.depth_m - moved.depth_m)[19:23, 26:30]) == pytest.approx(0.02, abs=0.003)


def test_tables_are_seen_from_close_by(bench):
    views = [choose_view(Dice((seed,)), bench.stage, bench.world, 448, 336) for seed in range(40)]
    distances = np.array([np.linalg.norm(view.position - bench.stage.features[0].centre) for view in views])
    assert ((distances > 0.299) & (distances < 1.501)).mean() > 0.8


def test_a_new_size_compiles_no_new_kernel(bench):
    bench.render(0, 42, 28)
    with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
        bench.render(1, 70, 42)
    launches = [launch for launch in dr.kernel_history([dr.KernelType.JIT]) if launch["size"] > 1]
    assert launches and all(launch["cache_hit"] and not launch["cache_disk"] for launch in launches)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems find LLVM themselves")
def test_missing_llvm_names_the_install_command():
    program = "import ctypes.util; ctypes.util.find_library = lambda _: None; import glassdepth.rendering.backend"
    environment = {name: value for name, value in os.environ.items() if name != "DRJIT_LIBLLVM_PATH"}
    failed = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert "apt-get install libllvm19" in failed.stderr
