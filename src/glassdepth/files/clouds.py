"""Writing point clouds and meshes. PLY keeps the camera's axes. GLB has glTF's: y up, looking along -z."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from glassdepth.files.atomic import atomic_path
from glassdepth.geometry.clouds import PointCloud
from glassdepth.geometry.meshes import Mesh

_TO_GLTF = np.array([1, -1, -1], np.float32)
_TO_LINEAR = np.rint(np.linspace(0, 1, 256) ** 2.2 * 255).astype(np.uint8)


def write_cloud(path: Path, cloud: PointCloud) -> None:
    import trimesh

    with atomic_path(path) as partial:
        if path.suffix == ".glb":
            trimesh.PointCloud(cloud.points_m * _TO_GLTF, _TO_LINEAR[cloud.colours]).export(partial)
            return
        shape: Any = trimesh.PointCloud(cloud.points_m, cloud.colours)
        # The exporter writes any further columns that a shape has, though only meshes are given them.
        shape.vertex_attributes = (
            {} if cloud.normals is None else dict(zip(("nx", "ny", "nz"), cloud.normals.T, strict=True))
        )
        shape.export(partial)


def _unlit(tree: dict[str, Any]) -> None:
    """The photo has its lighting in it."""
    tree["extensionsUsed"] = ["KHR_materials_unlit"]
    tree["materials"][0]["extensions"] = {"KHR_materials_unlit": {}}


def write_mesh(path: Path, mesh: Mesh) -> None:
    import trimesh

    # trimesh embeds a picture as JPEG only if it was opened as one.
    Image.fromarray(mesh.texture).save(encoded := io.BytesIO(), "JPEG", quality=95)
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.open(encoded), metallicFactor=0)
    visual = trimesh.visual.TextureVisuals(mesh.uv * (1, -1) + (0, 1), material)
    shape = trimesh.Trimesh(mesh.vertices_m * _TO_GLTF, mesh.faces, visual=visual, process=False)
    with atomic_path(path) as partial:
        shape.export(partial, tree_postprocessor=_unlit)
