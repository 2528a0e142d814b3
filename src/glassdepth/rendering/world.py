"""A stage packed into flat arrays. Every scene has the same arrays, so one compiled kernel traces them all."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from glassdepth.rendering.backend import dr, mi
from glassdepth.rendering.stage import TEXTURE_PX, Kind, Material, Stage, is_tom

# Mitsuba's array types only exist once a variant is set, so annotations cannot name them.
Lanes = Any


@dataclass
class Hit:
    """What each ray met. `normal` and `flat_normal` are turned toward the ray."""

    found: Lanes
    distance: Lanes
    normal: Lanes
    flat_normal: Lanes
    entering: Lanes
    kind: Lanes
    colour: Lanes
    texel: Lanes
    roughness: Lanes
    coat: Lanes
    glow: Lanes


def _scene(corners: np.ndarray) -> Lanes:
    mesh = mi.Mesh("triangles", 3 * len(corners), len(corners))
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = mi.Float(corners.ravel())
    buffers["faces"] = dr.arange(mi.UInt32, 3 * len(corners))
    buffers.update()
    return mi.load_dict({"type": "scene", "mesh": mesh})


def _material_rows(materials: list[Material]) -> tuple[np.ndarray, np.ndarray]:
    blank = np.full((TEXTURE_PX, TEXTURE_PX, 4), 255, np.uint8)
    images = [blank if material.texture is None else material.texture for material in materials]
    textures = {id(image): image for image in images}
    slots = {key: slot for slot, key in enumerate(textures)}
    rows = [
        (m.kind, *m.colour, slots[id(image)], m.tile_m, m.roughness, m.coat, m.glow)
        for m, image in zip(materials, images, strict=True)
    ]
    return np.array(rows, np.float32), np.stack(list(textures.values())).view(np.uint32)


class World:
    """Glass is indexed apart from the rest, so that shadow rays pass through it and windows let light in."""

    def __init__(self, stage: Stage) -> None:
        pieces = sorted(stage.pieces, key=lambda piece: piece[1].kind >= Kind.THIN_GLASS)
        counts = np.array([len(mesh.corners) for mesh, _, _ in pieces])
        # One speck of glass far below, since an empty index is not allowed.
        total = counts.sum() + 1
        corners, normals, uv = (np.zeros((total, 3, size), np.float32) for size in (3, 3, 2))
        corners[-1] = np.eye(3) - 1e3
        for (mesh, _, to_world), end, count in zip(pieces, counts.cumsum(), counts, strict=True):
            rows, linear = slice(end - count, end), to_world[:3, :3].astype(np.float32)
            corners[rows] = (mesh.corners.reshape(-1, 3) @ linear.T + to_world[:3, 3]).reshape(-1, 3, 3)
            if mesh.normals is not None:
                normals[rows] = (mesh.normals.reshape(-1, 3) @ np.linalg.pinv(linear)).reshape(-1, 3, 3)
            if mesh.uv is not None:
                uv[rows] = mesh.uv
        materials = [material for _, material, _ in pieces]
        solid_count = int(counts[[material.kind < Kind.THIN_GLASS for material in materials]].sum())
        self.solids, self._glass = _scene(corners[:solid_count]), _scene(corners[solid_count:])
        self._solid_count = dr.opaque(mi.UInt32, solid_count)
        self._corners, self._normals, self._uv = (mi.Float(array.ravel()) for array in (corners, normals, uv))
        self._piece = mi.UInt32(np.append(np.repeat(np.arange(len(pieces)), counts), 0).astype(np.uint32))
        table, texels = _material_rows(materials)
        self._materials, self._texels = mi.Float(table.ravel()), mi.UInt32(texels.ravel())

    def intersect(self, origin: Lanes, direction: Lanes) -> Hit:
        ray = mi.Ray3f(origin, direction)
        solid = self.solids.ray_intersect_preliminary(ray)
        glass = self._glass.ray_intersect_preliminary(mi.Ray3f(ray, dr.minimum(solid.t, 1e4)))
        on_glass = glass.is_valid()
        found = on_glass | solid.is_valid()
        distance = dr.select(found, dr.select(on_glass, glass.t, solid.t), 0)
        face = dr.select(on_glass, glass.prim_index + self._solid_count, dr.select(found, solid.prim_index, 0))
        u, v = dr.select(on_glass, glass.prim_uv, solid.prim_uv)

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
        # Flat meshes have zero normals, which normalise to NaN and fail this test.
        normal = dr.select((dr.dot(smooth, flat) > 0.6) & (dr.dot(smooth, direction) < 0), smooth, flat)

        row = 9 * dr.gather(mi.UInt32, self._piece, face)
        kind, red, green, blue, slot, tile_m, roughness, coat, glow = (
            dr.gather(mi.Float, self._materials, row + column) for column in range(9)
        )
        point = origin + direction * distance
        sideways = dr.select(dr.abs(flat.x) > dr.abs(flat.z), point.z, point.x)
        projected = dr.select(dr.abs(flat.y) > 0.7, mi.Vector2f(point.x, point.z), mi.Vector2f(sideways, point.y))
        uv = dr.select(tile_m > 0, projected / tile_m, interpolated(mi.Vector2f, self._uv))
        texel = self._texture(mi.UInt32(slot), dr.select(found, uv, 0))
        colour = mi.Color3f(red, green, blue)
        return Hit(found, distance, normal, flat, entering, kind, colour, texel, roughness, coat, glow)

    def _texture(self, slot: Lanes, uv: Lanes) -> Lanes:
        place = mi.Vector2f(uv.x, -uv.y) * TEXTURE_PX - 0.5
        cell = dr.floor(place)
        across, down = place - cell
        total = mi.Color3f(0)
        for step_x, weight_x in enumerate((1 - across, across)):
            for step_y, weight_y in enumerate((1 - down, down)):
                column, row = (mi.UInt32(mi.Int32(at) & (TEXTURE_PX - 1)) for at in (cell.x + step_x, cell.y + step_y))
                packed = dr.gather(mi.UInt32, self._texels, (slot * TEXTURE_PX + row) * TEXTURE_PX + column)
                total += mi.Color3f(*(mi.Float((packed >> shift) & 255) for shift in (0, 8, 16))) * weight_x * weight_y
        return dr.square(total / 255)

    def probe(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For N×3 rays: the distance in multiples of each direction, 0 for sky; the kind of surface; its normal."""
        origin, direction = (
            mi.Vector3f(np.ascontiguousarray(values.T, np.float32))
            for values in np.broadcast_arrays(origins, directions)
        )
        hit = self.intersect(origin, direction)
        results = hit.distance, dr.select(hit.found, hit.kind, 0), hit.normal
        dr.eval(results)
        return np.array(results[0]), np.array(results[1]), np.array(results[2]).T

    def first_surface(self, origins: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance as `probe` gives it, and whether the surface is ToM."""
        distance, kind, _ = self.probe(origins, directions)
        return distance, is_tom(kind)
