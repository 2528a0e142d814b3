"""Writing point clouds and meshes. PLY keeps the camera's axes. GLB has glTF's: y up, looking along -z."""

import io
import json
import struct
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from glassdepth.errors import GlassdepthError
from glassdepth.files.atomic import atomic_path
from glassdepth.geometry.clouds import PointCloud
from glassdepth.geometry.meshes import Mesh

_TO_GLTF = np.array([1, -1, -1], np.float32)
_POINTS, _BYTE, _FLOAT = 0, 5121, 5126
_TO_LINEAR = np.rint(np.linspace(0, 1, 256) ** 2.2 * 255).astype(np.uint8)


def _ply_parts(cloud: PointCloud) -> list[bytes | np.ndarray]:
    columns = {"x y z": cloud.points_m, "red green blue alpha": _opaque(cloud.colours), "nx ny nz": cloud.normals}
    given = {names: values for names, values in columns.items() if values is not None}
    lines = ["ply", "format binary_little_endian 1.0", f"element vertex {len(cloud.points_m)}"]
    for names, values in given.items():
        lines += [f"property {'uchar' if values.dtype == np.uint8 else 'float'} {name}" for name in names.split()]
    rows = np.hstack([values.view(np.uint32) for values in given.values()])
    return ["\n".join([*lines, "end_header", ""]).encode(), rows]


def _glb_parts(cloud: PointCloud) -> list[bytes | np.ndarray]:
    points, colours = cloud.points_m * _TO_GLTF, _opaque(cv2.LUT(cloud.colours, _TO_LINEAR))
    bounds = {"min": [axis.min().item() for axis in points.T], "max": [axis.max().item() for axis in points.T]}
    size = points.nbytes + colours.nbytes
    tree = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "COLOR_0": 1}, "mode": _POINTS, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}}],
        "accessors": [
            {"bufferView": 0, "componentType": _FLOAT, "count": len(points), "type": "VEC3", **bounds},
            {"bufferView": 1, "componentType": _BYTE, "count": len(points), "type": "VEC4", "normalized": True},
        ],
        "bufferViews": [
            {"buffer": 0, "byteLength": points.nbytes},
            {"buffer": 0, "byteLength": colours.nbytes, "byteOffset": points.nbytes},
        ],
        "buffers": [{"byteLength": size}],
    }
    _unlit(tree)
    text = json.dumps(tree).encode()
    text += b" " * (-len(text) % 4)
    opening = struct.pack("<4sIII4s", b"glTF", 2, 28 + len(text) + size, len(text), b"JSON")
    return [opening, text, struct.pack("<I4s", size, b"BIN"), points, colours]


def _opaque(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours[:, None], cv2.COLOR_RGB2RGBA)[:, 0]


def write_cloud(path: Path, cloud: PointCloud) -> None:
    """Not by trimesh, which takes longer over two million points than the network does to find them."""
    if not len(cloud.points_m):
        raise GlassdepthError("the depth holds no surface to make a point cloud of")
    with atomic_path(path) as partial, partial.open("wb") as file:
        file.writelines(map(memoryview, _glb_parts(cloud) if path.suffix == ".glb" else _ply_parts(cloud)))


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
