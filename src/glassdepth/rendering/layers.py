"""The true maps of a view: its first surface, and what is seen through or in that."""

from dataclasses import dataclass

import numpy as np

from glassdepth.datasets.sample import SKY_DEPTH_M, Surface
from glassdepth.rendering.world import World

_MAX_SURFACES = 32
_STEP = 2e-4


@dataclass(frozen=True)
class Layers:
    """As the fields of `Sample`."""

    depth_m: np.ndarray
    surface: np.ndarray
    normals: np.ndarray
    behind_m: np.ndarray

    @property
    def tom_mask(self) -> np.ndarray:
        return is_tom(self.surface)

    @property
    def curved_glass(self) -> np.ndarray:
        """Vessels, and of a flat pane only the border."""
        facing = self.normals[..., 0] + self.normals[..., 1]
        return (self.surface == Surface.GLASS) & (np.hypot(*np.gradient(facing)) > 1e-3)


def is_tom(surface: np.ndarray) -> np.ndarray:
    return (surface == Surface.MIRROR) | (surface == Surface.GLASS)


def trace_layers(world: World, position: np.ndarray, to_world: np.ndarray, rays: np.ndarray) -> Layers:
    """Follow H×W×3 rays in the camera's axes straight through glass and by reflection at mirrors.

    The rays have z = 1, so a distance in multiples of them is depth, also once a mirror has folded them.
    """
    shape = rays.shape[:2]
    directions = (rays.reshape(-1, 3) @ to_world.T).astype(np.float32)
    origins = np.broadcast_to(position.astype(np.float32), directions.shape)
    distance, surface, normal = world.probe(origins, directions)
    depth_m = np.where(surface == Surface.SKY, np.float32(SKY_DEPTH_M), distance)
    first_surface, normals = surface, (normal @ to_world).astype(np.float32)
    behind_m, travelling = depth_m.copy(), np.arange(len(directions))
    for _ in range(_MAX_SURFACES):
        onward = np.flatnonzero(is_tom(surface))
        if not len(onward):
            break
        travelling, directions, normal = travelling[onward], directions[onward], normal[onward]
        points = origins[onward] + directions * distance[onward, None]
        normal[surface[onward] != Surface.MIRROR] = 0
        directions = directions - 2 * (directions * normal).sum(1, keepdims=True) * normal
        step = _STEP * (1 + behind_m[travelling] / 5)
        origins = points + step[:, None] * directions
        distance, surface, normal = world.probe(origins, directions)
        behind_m[travelling] += np.where(surface == Surface.SKY, SKY_DEPTH_M, step + distance)
    behind_m[travelling[is_tom(surface)]] = 0
    behind_m = behind_m.clip(max=SKY_DEPTH_M)
    return Layers(
        depth_m.reshape(shape), first_surface.reshape(shape), normals.reshape(*shape, 3), behind_m.reshape(shape)
    )
