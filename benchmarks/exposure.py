"""A sample as a camera would have saved it at another exposure."""

import numpy as np

from glassdepth.method.tone_mapping import GAMMA, TARGET


def exposed(sample, stops):
    """Linear light is scaled and clipped, with no added noise. A render's highlights come back when it is darkened."""
    if sample.is_linear:
        light = sample.colour.astype(np.float32)
        light *= TARGET ** (1 / GAMMA) / np.percentile(light @ (0.3, 0.59, 0.11), 90)
    else:
        light = (sample.photo() / 255) ** (1 / GAMMA)
    return np.rint((light * 2.0**stops).clip(0, 1) ** GAMMA * 255).astype(np.uint8)
