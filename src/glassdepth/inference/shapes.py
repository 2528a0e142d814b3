"""Clouds and meshes of a photo's depth, at sizes that viewers open quickly."""

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.files.maps import resize_map
from glassdepth.files.photos import Photo
from glassdepth.geometry.camera import Camera, scaled_size
from glassdepth.geometry.clouds import PointCloud, point_cloud
from glassdepth.geometry.meshes import Mesh, grid_mesh

CLOUD_PIXELS, MESH_PIXELS = 2_000_000, 100_000


def size_within(size: tuple[int, int], pixels: int) -> tuple[int, int]:
    return scaled_size(size, min(1, (pixels / size[0] / size[1]) ** 0.5))


def _shrunk(photo: Photo, depth_m: np.ndarray, camera: Camera, pixels: int) -> tuple[np.ndarray, Camera]:
    size = size_within((depth_m.shape[1], depth_m.shape[0]), pixels)
    return resize_map(depth_m, size, nearest=True), camera.scaled(size[0] / photo.size[0])


def cloud_of(photo: Photo, depth_m: np.ndarray, camera: Camera, normals: np.ndarray | None = None) -> PointCloud:
    """`camera` is in the photo's pixels. The maps cover the same view at any size."""
    depth_m, camera = _shrunk(photo, depth_m, camera, CLOUD_PIXELS)
    size = depth_m.shape[::-1]
    colours = cv2.resize(photo.pixels, size, interpolation=cv2.INTER_AREA)
    return point_cloud(depth_m, colours, camera, None if normals is None else cv2.resize(normals, size))


def mesh_of(photo: Photo, depth_m: np.ndarray, camera: Camera) -> Mesh:
    depth_m, camera = _shrunk(photo, depth_m, camera, MESH_PIXELS)
    size = size_within((photo.pixels.shape[1], photo.pixels.shape[0]), 2 * CLOUD_PIXELS)
    mesh = grid_mesh(depth_m, cv2.resize(photo.pixels, size, interpolation=cv2.INTER_AREA), camera)
    if not len(mesh.faces):
        raise GlassdepthError("the depth holds no surface to make a mesh of")
    return mesh
