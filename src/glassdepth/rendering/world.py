"""A stage packed into flat arrays. Every scene has the same arrays, so one compiled kernel traces them all."""

from dataclasses import dataclass

import numpy as np

from glassdepth.datasets.sample import Surface
from glassdepth.rendering.backend import Lanes, dr, from_vectors, mi, to_vectors
from glassdepth.rendering.textures import Atlas
from glassdepth.scenes.shapes import Mesh
from glassdepth.scenes.stage import Kind, Material, Stage

_POLISHED = 0.1
_SURFACES = {
    Kind.METAL: Surface.GLOSSY,
    Kind.MIRROR: Surface.MIRROR,
    Kind.THIN_GLASS: Surface.GLASS,
    Kind.SOLID_GLASS: Surface.GLASS,
}


@dataclass
class Hit:
    """What each ray met. The normals are turned toward the ray."""

    found: Lanes
    distance: Lanes
    normal: Lanes
    """For shading, with bumps."""
    true_normal: Lanes
    """Smooth only where that stays close to the triangle, so that it agrees with depth."""
    flat_normal: Lanes
    entering: Lanes
    kind: Lanes
    colour: Lanes
    texel: Lanes
    roughness: Lanes
    coat: Lanes
    glow: Lanes
    translucency: Lanes
    refractive_index: Lanes
    surface: Lanes


def _mesh(corners: np.ndarray, visibility: str) -> Lanes:
    settings, count = mi.Properties(), len(corners)
    settings["face_normals"], settings["visibility"] = True, visibility
    mesh, faces, positions = mi.Mesh(settings), dr.arange(mi.UInt32, 3 * count), mi.Float(corners.ravel())
    mesh.from_fields(mi.TensorXu(faces, (count, 3)), mi.TensorXf(positions, (3 * count, 3)))
    return mesh


def _surface(material: Material) -> Surface:
    polished = material.kind == Kind.OPAQUE and material.coat > 0.7 and material.roughness < _POLISHED
    return _SURFACES.get(material.kind, Surface.GLOSSY if polished else Surface.OTHER)


def _columns(material: Material, atlas: Atlas) -> dict[str, float]:
    red, green, blue = material.colour
    numbers = {name: value for name, value in vars(material).items() if name not in {"colour", "texture"}}
    start, side = atlas.place(material.texture)
    return numbers | {
        "red": red,
        "green": green,
        "blue": blue,
        "surface": _surface(material),
        "start": start,
        "side": side,
    }


def _triangles(meshes: list[Mesh], to_world: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Corners, normals and uv of every face, and the index of its piece. Copies of a mesh are placed together."""
    copies: dict[Mesh, list[int]] = {}
    for index, mesh in enumerate(meshes):
        copies.setdefault(mesh, []).append(index)
    linear, offsets = to_world[:, :3, :3].transpose(0, 2, 1), to_world[:, None, :3, 3]
    # Cofactors turn normals as the inverse would, and exist for a flattened shape too.
    cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
    cofactors /= np.abs(cofactors).max((1, 2), keepdims=True) + 1e-30
    total, start = sum(len(mesh.corners) for mesh in meshes), 0
    corners, normals, uv = (np.zeros((total, 3, size), np.float32) for size in (3, 3, 2))
    piece = np.zeros(total, np.uint32)
    for mesh, indices in copies.items():
        rows = slice(start, start := start + len(indices) * len(mesh.corners))
        corners[rows] = (mesh.corners.reshape(-1, 3) @ linear[indices] + offsets[indices]).reshape(-1, 3, 3)
        if mesh.normals is not None:
            normals[rows] = (mesh.normals.reshape(-1, 3) @ cofactors[indices]).reshape(-1, 3, 3)
        if mesh.uv is not None:
            uv[rows] = np.tile(mesh.uv, (len(indices), 1, 1))
        piece[rows] = np.repeat(indices, len(mesh.corners))
    return corners, normals, uv, piece


class World:
    """Glass is a mesh of its own, so that shadow rays can pass through it and windows let light in."""

    def __init__(self, stage: Stage) -> None:
        # One speck of glass far below, since an empty mesh is not allowed.
        speck = Mesh(np.eye(3, dtype=np.float32)[None] - 1e3), Material(Kind.THIN_GLASS), np.eye(4)
        meshes, materials, placements = zip(*stage.pieces, speck, strict=True)
        to_world = np.array(placements, np.float32)
        corners, normals, uv, piece = _triangles(list(meshes), to_world)
        clear = np.array([material.kind >= Kind.THIN_GLASS for material in materials])[piece]
        solids, glass = _mesh(corners[~clear], "all"), _mesh(corners[clear], "primary")
        self._scene = mi.load_dict({"type": "scene", "solids": solids, "glass": glass}, optimize=False)
        self._glass = dr.opaque(mi.ShapePtr, glass)
        self._faces = mi.UInt32(np.concatenate([np.flatnonzero(~clear), np.flatnonzero(clear)]).astype(np.uint32))
        self._solid_count = dr.opaque(mi.UInt32, int((~clear).sum()))
        self._corners, self._normals, self._uv = (mi.Float(array.ravel()) for array in (corners, normals, uv))
        self._piece = mi.UInt32(piece)
        self._atlas = Atlas(material.texture for material in materials)
        columns = {material: _columns(material, self._atlas) for material in set(materials)}
        self._names = [*columns[materials[0]], "heading"]
        rows = np.array([list(columns[material].values()) for material in materials])
        heading = np.arctan2(to_world[:, 2, 0], to_world[:, 0, 0])
        self._table = mi.Float(np.column_stack([rows, heading]).astype(np.float32).ravel())

    def blocks(self, ray: Lanes, active: Lanes, glass_too: bool = False) -> Lanes:
        seen_by = mi.RayMask.Primary if glass_too else mi.RayMask.Secondary
        return self._scene.ray_test(ray, False, ray_mask=int(seen_by), active=active)

    def intersect(self, origin: Lanes, direction: Lanes, pixel_angle: Lanes = 0.0) -> Hit:
        """Textures are blurred to what a pixel of `pixel_angle` radians would cover."""
        met = self._scene.ray_intersect_preliminary(mi.Ray3f(origin, direction), ray_mask=int(mi.RayMask.Primary))
        found = met.is_valid()
        distance = dr.select(found, met.t, 0)
        slot = dr.select(found, met.prim_index + dr.select(met.shape == self._glass, self._solid_count, 0), 0)
        face = dr.gather(mi.UInt32, self._faces, slot)
        u, v = met.prim_uv

        def at_corners(kind: Lanes, values: Lanes) -> list[Lanes]:
            return [dr.gather(kind, values, 3 * face + corner) for corner in range(3)]

        def interpolated(kind: Lanes, values: Lanes) -> Lanes:
            first, second, third = at_corners(kind, values)
            return first * (1 - u - v) + second * u + third * v

        first, second, third = at_corners(mi.Vector3f, self._corners)
        flat = dr.normalize(dr.cross(second - first, third - first))
        entering = dr.dot(flat, direction) < 0
        flat = dr.select(entering, flat, -flat)
        smooth = dr.normalize(interpolated(mi.Vector3f, self._normals))
        smooth = dr.mulsign(smooth, dr.dot(smooth, flat))
        # Flat meshes have zero normals, which normalise to NaN and fail these tests.
        agreement = dr.select(dr.dot(smooth, direction) < 0, dr.dot(smooth, flat), 0)
        normal = dr.select(agreement > 0.6, smooth, flat)

        row = len(self._names) * dr.gather(mi.UInt32, self._piece, face)
        piece = {name: dr.gather(mi.Float, self._table, row + column) for column, name in enumerate(self._names)}
        place_m = _projected(origin + direction * distance, flat, piece["heading"])
        blur_m = distance * pixel_angle * dr.rsqrt(dr.maximum(-dr.dot(flat, direction), 0.01))
        tiled = piece["tile_m"] > 0
        uv = dr.select(tiled, place_m / piece["tile_m"], interpolated(mi.Vector2f, self._uv))
        texel = self._atlas.colour(piece["start"], piece["side"], uv, dr.select(tiled, blur_m / piece["tile_m"], 0))
        tilt, stain = self._atlas.unevenness(place_m / piece["wear_m"], blur_m / piece["wear_m"])
        return Hit(
            found=found,
            distance=distance,
            normal=dr.normalize(normal + piece["bump"] * tilt),
            true_normal=dr.select(agreement > 0.95, smooth, flat),
            flat_normal=flat,
            entering=entering,
            colour=mi.Color3f(piece["red"], piece["green"], piece["blue"]),
            texel=texel * (1 + piece["wear"] * stain),
            roughness=piece["roughness"] * dr.exp(4 * piece["wear"] * stain),
            **{name: piece[name] for name in ("kind", "coat", "glow", "translucency", "refractive_index", "surface")},
        )

    def probe(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For N×3 rays: the distance in multiples of each direction, 0 for sky; the `Surface`; its normal."""
        hit = self.intersect(*map(to_vectors, np.broadcast_arrays(origins, directions)))
        results = (
            hit.distance,
            dr.select(hit.found, hit.surface, int(Surface.SKY)),
            dr.select(hit.found, hit.true_normal, 0),
        )
        dr.eval(results)
        # A sliver of a triangle can be hit although it is too small to have a normal.
        normals = np.nan_to_num(from_vectors(results[2]).T, posinf=0, neginf=0)
        return np.array(results[0]), np.array(results[1]).astype(np.uint8), normals


def _projected(point: Lanes, normal: Lanes, heading: Lanes) -> Lanes:
    """Metres across the face of a box that is turned as the piece is."""
    sin, cos = dr.sincos(heading)
    x, z = point.x * cos + point.z * sin, point.z * cos - point.x * sin
    faces_x = dr.abs(normal.x * cos + normal.z * sin) > dr.abs(normal.z * cos - normal.x * sin)
    return dr.select(dr.abs(normal.y) > 0.7, mi.Vector2f(x, z), mi.Vector2f(dr.select(faces_x, z, x), point.y))
