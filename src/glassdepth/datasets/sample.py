"""The one type that every data set yields."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import numpy as np

from glassdepth.files.photos import expose, read_photo
from glassdepth.geometry.camera import Camera

SKY_DEPTH_M = 1000.0


class Surface(IntEnum):
    """What a pixel's first surface is. Frames store these numbers."""

    OTHER = 0
    MIRROR = 1
    GLASS = 2
    SKY = 3
    GLOSSY = 4
    """Metal, and wet or polished things. They trouble depth cameras, but are not ToM."""


@dataclass(frozen=True)
class Sample:
    colour: np.ndarray | Path
    """H×W×3: uint8 for a photo, or floats for linear HDR radiance. A photo that may not be needed is left as a path."""
    depth_m: np.ndarray
    """H×W float32 first-surface depth along the optical axis; 0 is unknown. Rendered sky is at SKY_DEPTH_M."""
    tom_mask: np.ndarray | None = None
    """H×W bool, true on glass and mirrors; None if unlabelled."""
    camera: Camera | None = None
    sensor_depth_m: np.ndarray | None = None
    """What a depth camera gave, or would give."""
    normals: np.ndarray | None = None
    """H×W×3 float32 unit vectors of the first surface in the camera's axes, turned toward it; zero for none."""
    surface: np.ndarray | None = None
    """H×W uint8 of `Surface`."""
    behind_m: np.ndarray | None = None
    """H×W float32 depth of what is seen through or in glass and mirrors, along the folded path; `depth_m` elsewhere.

    It is SKY_DEPTH_M where the path ends in the sky, and 0 where it does not end, as between facing mirrors.
    """
    dark_mask: np.ndarray | None = None
    """H×W bool: the paper's label, low diffuse reflectance, where `tom_mask` is a better one."""

    @property
    def is_linear(self) -> bool:
        return isinstance(self.colour, np.ndarray) and self.colour.dtype != np.uint8

    def pixels(self) -> np.ndarray:
        return read_photo(self.colour).pixels if isinstance(self.colour, Path) else self.colour

    def photo(self) -> np.ndarray:
        """The colour as uint8, tone-mapped at the fixed percentile if it is linear."""
        return expose(self.pixels(), self.depth_m > 0) if self.is_linear else self.pixels()


@dataclass(frozen=True)
class Entry:
    """A sample that has been listed but not read. Validation holds out whole scenes."""

    name: str
    scene: str
    load: Callable[[], Sample]
    files: tuple[Path, ...] = ()
    """What `load` reads, for caches to tell when it has changed."""
