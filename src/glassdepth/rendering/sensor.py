"""What a depth camera would read in a scene, for developing and scoring repair."""

import numpy as np

from glassdepth.rendering.layers import Layers
from glassdepth.scenes.patterns import noise

_RANGE_M = 12.0


def sensor_depth(layers: Layers, rng: np.random.Generator) -> np.ndarray:
    """The surface behind glass, the reflected path in a mirror, and patches of holes on both."""
    height, width = layers.depth_m.shape
    patches = noise(rng, 1.5, size=max(height, width))[:height, :width]
    lost = (layers.tom_mask & (patches > rng.normal(0.5, 1))) | (layers.behind_m > _RANGE_M)
    noisy = layers.behind_m * (1 + 0.002 * rng.standard_normal((height, width), np.float32))
    return np.where(lost, np.float32(0), noisy)
