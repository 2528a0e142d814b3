"""What goes in and out of the repair network. Nothing here imports torch."""

from dataclasses import dataclass

from glassdepth.network.spec import Record

REPAIR_SIZE = (192, 144)
"""The width and height at which the network thinks. Every view is stretched to it."""


@dataclass(frozen=True)
class Sensed[Array](Record[Array]):
    """One view, of which each map may have its own size."""

    sensor_m: Array
    """B×H×W, with 0 for no reading."""
    image: Array
    """B×3×h×w RGB in [0, 1]."""
    disparity: Array
    """B×h×w from a depth model, up to any scale and shift."""
    tom_mask: Array


@dataclass(frozen=True)
class Mended[Array](Record[Array]):
    depth_m: Array
    """B×H×W with every hole filled. Readings that are kept are copied exactly."""
    confidence: Array
    """The probability that `depth_m` is within 5% of the first surface."""
    readings: Array
    """B×h×w disparity at `REPAIR_SIZE`, with 0 for none."""
    fitted: Array
    """The prediction in the unit and at the size of `readings`."""
