import json
import struct

import numpy as np
import pytest
import trimesh

from glassdepth import GlassdepthError
from glassdepth.files.clouds import write_cloud
from glassdepth.geometry.clouds import PointCloud


def cloud(count, with_normals=True):
    rng = np.random.default_rng(count)
    points_m, normals = rng.standard_normal((2, count, 3), np.float32)
    return PointCloud(points_m, rng.integers(0, 256, (count, 3), np.uint8), normals if with_normals else None)


@pytest.mark.parametrize(("count", "with_normals"), [(1, True), (3, False), (4, True), (1001, False)])
def test_another_library_reads_back_what_a_ply_was_given(count, with_normals, tmp_path):
    write_cloud(tmp_path / "a.ply", given := cloud(count, with_normals))
    read = trimesh.load(tmp_path / "a.ply")
    assert np.array_equal(read.vertices, given.points_m) and np.array_equal(read.colors[:, :3], given.colours)
    columns = read.metadata["_ply_raw"]["vertex"]["data"]
    assert ("nx" in columns.dtype.names) == with_normals
    assert not with_normals or np.array_equal(columns[["nx", "ny", "nz"]].tolist(), given.normals)


@pytest.mark.parametrize("count", [1, 3, 4, 1001])
def test_a_glb_has_gltfs_axes_colours_bounds_and_alignment(count, tmp_path):
    write_cloud(tmp_path / "a.glb", given := cloud(count))
    (read,) = trimesh.load(tmp_path / "a.glb").geometry.values()
    assert np.array_equal(read.vertices, given.points_m * (1, -1, -1))
    np.testing.assert_allclose(read.colors[:, :3], 255 * (given.colours / 255) ** 2.2, atol=0.51)
    content = (tmp_path / "a.glb").read_bytes()
    whole, text = struct.unpack_from("<II", content, 8)
    positions = json.loads(content[20 : 20 + text])["accessors"][0]
    assert whole == len(content) and text % 4 == whole % 4 == 0
    assert np.array_equal([positions["min"], positions["max"]], read.bounds)


def test_a_cloud_of_nothing_is_refused(tmp_path):
    with pytest.raises(GlassdepthError, match="holds no surface"):
        write_cloud(tmp_path / "a.glb", cloud(0))
    assert not list(tmp_path.iterdir())
