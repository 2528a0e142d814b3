"""What a model says about one photo."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.files.maps import resize_map
from glassdepth.files.photos import Photo
from glassdepth.files.previews import colourise, display_range
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.anchoring import KnownDistance, fit_distances, fit_range
from glassdepth.geometry.camera import Camera, scaled_size
from glassdepth.geometry.clouds import PointCloud, point_cloud
from glassdepth.model.preprocessing import Preprocessing
from glassdepth.notices import announce

NEEDS_METRES = "needs metres, and relative disparity has no scale or shift: give --near and --far, or --distances"
_CLOUD_PIXELS = 2_000_000


@dataclass(frozen=True)
class Prediction:
    """Maps are H×W float32 at the upright photo's size. Each is enlarged from the network's when it is first read."""

    photo: Photo = field(repr=False)
    coarse_disparity: np.ndarray = field(repr=False)
    coarse_mask: np.ndarray | None = field(repr=False)
    preprocessing: Preprocessing = field(repr=False)
    is_metric: bool = False

    @cached_property
    def disparity(self) -> np.ndarray:
        """Inverse depth of the first surface, up to an unknown scale and shift unless `is_metric`. Larger is nearer."""
        return self.preprocessing.restore(self.coarse_disparity, self.photo.size)

    @cached_property
    def tom_mask(self) -> np.ndarray | None:
        """The probability of glass or mirror, or None if the model gives none."""
        return None if self.coarse_mask is None else resize_map(self.coarse_mask, self.photo.size)

    @cached_property
    def depth_m(self) -> np.ndarray | None:
        """Metres along the optical axis, with 0 for infinitely far. None unless `is_metric`."""
        return invert(self.disparity) if self.is_metric else None

    def anchored(
        self, distances: Sequence[KnownDistance] = (), *, near_m: float | None = None, far_m: float | None = None
    ) -> "Prediction":
        """A metric copy, from (x, y, metres) points or the distances of the nearest and farthest 1% of the view."""
        if near_m is not None and far_m is not None and not len(distances):
            scale, shift = fit_range(*display_range(self.coarse_disparity), near_m, far_m)
        elif near_m is None and far_m is None:
            scale, shift = fit_distances(self.disparity, distances)
        else:
            raise GlassdepthError("give either known distances, or both a near and a far one")
        return replace(self, coarse_disparity=(scale * self.coarse_disparity + shift).clip(0), is_metric=True)

    def preview(self) -> np.ndarray:
        """H×W×3 uint8, with near things bright."""
        return cv2.resize(colourise(self.coarse_disparity), self.photo.size)

    def point_cloud(self, camera: Camera | None = None) -> PointCloud:
        if self.depth_m is None:
            raise GlassdepthError(f"a point cloud {NEEDS_METRES} (in Python, call anchored())")
        return cloud_of(self.photo, self.depth_m, camera)


def cloud_of(photo: Photo, depth_m: np.ndarray, camera: Camera | None) -> PointCloud:
    """A cloud of at most two million points. `camera` is in the photo's pixels; without it, EXIF is used."""
    if camera is None and photo.focal_35mm is None:
        announce("No camera was given and the photo names no focal length; assuming a 28 mm equivalent lens")
    camera = camera or Camera.assumed(*photo.size, photo.focal_35mm)
    shrink = min(1, (_CLOUD_PIXELS / depth_m.size) ** 0.5)
    size = scaled_size((depth_m.shape[1], depth_m.shape[0]), shrink)
    pixels = cv2.resize(photo.pixels, size, interpolation=cv2.INTER_AREA)
    return point_cloud(resize_map(depth_m, size, nearest=True), pixels, camera.scaled(size[0] / photo.size[0]))
