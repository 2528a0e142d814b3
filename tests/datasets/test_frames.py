import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from glassdepth import Camera, GlassdepthError
from glassdepth.datasets.frames import FORMAT_VERSION, claim_folder, list_frames, read_frame, write_frame
from glassdepth.datasets.packing import coarsen, pack, unpack
from glassdepth.datasets.sample import SKY_DEPTH_M, Sample, Surface

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    depth_m, surface = rng.uniform(0.2, 80, (9, 14)).astype(np.float32), rng.integers(0, 5, (9, 14), np.uint8)
    tom_mask, normals = np.isin(surface, (Surface.MIRROR, Surface.GLASS)), rng.normal(size=(9, 14, 3))
    normals *= (surface != Surface.SKY)[..., None] / np.linalg.norm(normals, axis=2, keepdims=True)
    behind_m = np.where(tom_mask, rng.choice([0, 90, SKY_DEPTH_M], (9, 14)), depth_m).astype(np.float32)
    colour = rng.lognormal(0, 3, (9, 14, 3)).astype(np.float16)
    return Sample(colour, depth_m, tom_mask, Camera(20, 20, 6.5, 4), depth_m * ~tom_mask, normals, surface, behind_m)


def test_a_frame_comes_back_as_it_was_written(sample, tmp_path):
    write_frame(tmp_path / "a.frame.npz", sample)
    read = read_frame(tmp_path / "a.frame.npz")
    for name in ("colour", "depth_m", "tom_mask", "sensor_depth_m", "surface", "behind_m"):
        np.testing.assert_array_equal(getattr(read, name), getattr(sample, name), strict=True)
    sky = sample.surface == Surface.SKY
    assert read.camera == sample.camera and read.normals.dtype == np.float32 and not read.normals[sky].any()
    np.testing.assert_allclose(np.linalg.norm(read.normals[~sky], axis=1), 1, atol=1e-6)
    assert (read.normals * sample.normals).sum(2)[~sky].min() > np.cos(np.radians(0.5))


def test_maps_that_a_sample_lacks_stay_absent(sample, tmp_path):
    write_frame(tmp_path / "a.frame.npz", Sample(sample.colour, sample.depth_m))
    read = read_frame(tmp_path / "a.frame.npz")
    assert [name for name, value in vars(read).items() if value is not None] == ["colour", "depth_m"]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint32])
def test_packing_keeps_every_bit(dtype):
    noise = np.random.default_rng(0).integers(0, 256, (2, 5, 12), np.uint8).view(dtype)
    for values in (noise, np.zeros((3, 4), dtype), np.full((1, 1), 64, dtype)):
        assert unpack(*pack(values), dtype).tobytes() == values.tobytes()


def test_coarse_depth_is_close_and_packs_small(sample, tmp_path):
    slope_m = (1 / np.add.outer(np.linspace(0.01, 1, 200), np.linspace(0, 2, 300))).astype(np.float32)
    np.testing.assert_allclose(coarsen(slope_m, 16), slope_m, rtol=2**-17)
    assert coarsen(np.float32([0, SKY_DEPTH_M]), 16).tolist() == [0, SKY_DEPTH_M]
    write_frame(tmp_path / "a.frame.npz", Sample(np.ones((200, 300, 3)), coarsen(slope_m, 16)))
    assert (tmp_path / "a.frame.npz").stat().st_size < slope_m.nbytes / 5


def test_stored_frames_of_both_versions_open():
    old = list_frames(STORED / "v1/frames")[0].load()
    assert old.depth_m.shape == (28, 28) and old.normals is old.surface is old.behind_m is None
    (entry,) = list_frames(STORED / "frames-v2")
    new = entry.load()
    with np.load(STORED / "frames-v2/expected.npz") as expected:
        assert len(expected) == 7
        for name, values in expected.items():
            np.testing.assert_allclose(getattr(new, name), values, atol=0.01 * (name == "normals"), rtol=0)


def test_newer_and_damaged_frames_are_refused(sample, tmp_path):
    path = tmp_path / "a.frame.npz"
    np.savez(path, version=FORMAT_VERSION + 1)
    with pytest.raises(GlassdepthError, match="is newer"):
        read_frame(path)
    write_frame(path, replace(sample, normals=None))
    whole = path.read_bytes()
    for place in range(0, len(whole), 17):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :])
        try:
            np.testing.assert_array_equal(read_frame(path).depth_m, sample.depth_m)
        except GlassdepthError as error:
            assert "damaged frame" in str(error)


def test_a_folder_resumes_only_with_its_own_settings(tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps({"version": 1, "hypersim": {"threshold": 0.8}}))
    claim_folder(tmp_path, {"hypersim": {"threshold": 0.8}})
    with pytest.raises(GlassdepthError, match=r"hypersim was .*0\.8.* and is now .*0\.3"):
        claim_folder(tmp_path, {"hypersim": {"threshold": 0.3}})
    with pytest.raises(GlassdepthError, match="renderer was not recorded and is now 2"):
        claim_folder(shutil.copytree(STORED / "v1/frames", tmp_path / "old"), {"renderer": 2, "size": [28, 28]})
