"""What a depth camera would read in a scene, for developing and scoring repair."""

import numpy as np

from glassdepth.rendering.patterns import noise
from glassdepth.rendering.stage import Kind, is_tom
from glassdepth.rendering.world import World

_RANGE_M = 12.0
_MAX_PASSES = 6


def sensor_depth(world: World, position: np.ndarray, rays: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For H×W×3 rays: the surface behind glass, the reflected path in a mirror, and patches of holes on both."""
    height, width = rays.shape[:2]
    directions = rays.reshape(-1, 3).astype(np.float32)
    origins = np.tile(position.astype(np.float32), (len(directions), 1))
    depth_m, travelling = np.zeros(len(directions), np.float32), np.arange(len(directions))
    met_tom = np.zeros(len(directions), bool)
    for _ in range(_MAX_PASSES):
        distance, kind, normal = world.probe(origins, directions)
        depth_m[travelling] += np.where(distance > 0, distance, np.inf)
        goes_on = (distance > 0) & is_tom(kind)
        origins = origins + directions * distance[:, None]
        normal[kind != Kind.MIRROR] = 0
        bounce = 2 * (directions * normal).sum(1, keepdims=True) * normal
        travelling, directions = travelling[goes_on], (directions - bounce)[goes_on]
        origins, met_tom[travelling] = origins[goes_on] + 3e-4 * directions, True
        if not len(travelling):
            break
    patches = noise(rng, 1.5, size=max(height, width))[:height, :width].ravel()
    lost = (met_tom & (patches > rng.normal(0.5, 1))) | (depth_m > _RANGE_M)
    lost[travelling] = True
    noisy = depth_m * (1 + 0.002 * rng.standard_normal(len(depth_m), np.float32))
    return np.where(lost, np.float32(0), noisy).reshape(height, width)
