import shutil

import pytest
import trimesh
from conftest import picture

from glassdepth import GlassdepthError
from glassdepth.scenes.assets import find_assets, load_prop, load_texture
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.materials import BLACK


@pytest.fixture
def folder(tmp_path):
    for name in ("meshes", "textures"):
        (tmp_path / "assets" / name).mkdir(parents=True)
    trimesh.creation.box((0.5, 0.9, 0.4)).export(tmp_path / "assets/meshes/crate.GLB", "glb")
    (tmp_path / "assets/meshes/broken.obj").write_text("not a mesh")
    picture().save(tmp_path / "assets/textures/Oak.png")
    return tmp_path / "assets"


def test_meshes_keep_their_size_and_broken_ones_are_passed_over(folder):
    broken, crate = map(load_prop, find_assets([folder]).listings)
    assert broken is None and crate.size_m == pytest.approx((0.5, 0.9, 0.4))


def test_textures_are_picked_by_name(folder):
    kit = Kit((0,), find_assets([folder]))
    assert kit.photographed("oak", 1, BLACK, share=1).texture is load_texture(kit.assets.textures[0])
    assert kit.photographed("marble", 1, BLACK, share=1) is BLACK


def test_a_damaged_picture_is_named(folder):
    (folder / "textures/Oak.png").write_text("not a picture")
    with pytest.raises(GlassdepthError, match=r"Oak\.png"):
        load_texture(find_assets([folder]).textures[0])


def test_the_record_follows_the_files_and_not_their_place(folder, tmp_path):
    record, copy = find_assets([folder]).record(), shutil.copytree(folder, tmp_path / "elsewhere")
    assert (record["meshes"], record["textures"]) == (2, 1) and find_assets([copy]).record() == record
    picture().resize((20, 20)).save(copy / "textures/Oak.png")
    assert find_assets([copy]).record() != record
