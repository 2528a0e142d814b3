"""What a model says about one photo."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.files.arrays import is_tensor
from glassdepth.files.cameras import CameraSource, read_camera
from glassdepth.files.maps import resize_map
from glassdepth.files.photos import Photo
from glassdepth.files.previews import colourise, display_range
from glassdepth.files.units import Unit, metres_per_count
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.anchoring import check_metres, fit_distances, fit_range
from glassdepth.geometry.camera import Camera, scaled_size
from glassdepth.geometry.clouds import PointCloud, point_cloud
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.notices import announce

NEEDS_METRES = "needs metres, and relative disparity has no scale or shift: give --near and --far, or --distances"
_CLOUD_PIXELS = 2_000_000


@dataclass(frozen=True)
class Prediction:
    """Maps are H×W float32 at the upright photo's size, and 0 wherever the photo shows no scene.

    Each is enlarged from the network's when it is first read.
    """

    photo: Photo = field(repr=False)
    coarse_disparity: np.ndarray = field(repr=False)
    coarse_mask: np.ndarray | None = field(repr=False)
    preprocessing: Preprocessing = field(repr=False)
    is_metric: bool = False

    def _scene_only(self, values: np.ndarray) -> np.ndarray:
        if (scene := self.photo.scene((values.shape[1], values.shape[0]))) is not None:
            values[~scene] = 0
        return values

    @cached_property
    def disparity(self) -> np.ndarray:
        """Inverse depth of the first surface, up to an unknown scale and shift unless `is_metric`. Larger is nearer."""
        return self._scene_only(self.preprocessing.restore(self.coarse_disparity, self.photo.size))

    @cached_property
    def tom_mask(self) -> np.ndarray | None:
        """The probability of glass or mirror, or None if the model gives none."""
        return None if self.coarse_mask is None else self._scene_only(cv2.resize(self.coarse_mask, self.photo.size))

    @cached_property
    def depth_m(self) -> np.ndarray | None:
        """Metres along the optical axis, with 0 for unknown or infinitely far. None unless `is_metric`."""
        return invert(self.disparity) if self.is_metric else None

    def _display_range(self) -> tuple[float, float]:
        return display_range(self.coarse_disparity, self.photo.scene(self.coarse_disparity.shape[::-1]))

    def anchored(
        self, distances: Any = (), *, near_m: float | None = None, far_m: float | None = None, unit: Unit | None = None
    ) -> "Prediction":
        """A metric copy, from (x, y, metres) points or the distances of the nearest and farthest 1% of the view.

        Distances that look like another unit's are refused, unless `unit` says what they are.
        """
        self.photo.check_pinhole()
        try:
            known = np.array(distances.tolist() if is_tensor(distances) else distances, float).reshape(
                len(distances), 3
            )
            span = np.array([float(end) for end in (near_m, far_m) if end is not None])
        except (TypeError, ValueError) as error:
            raise GlassdepthError(
                "known distances must be rows of x, y and metres, and near and far numbers"
            ) from error
        if len(span) == 1 or (len(span) and len(known)):
            raise GlassdepthError("give either known distances, or both a near and a far one")
        if unit is None:
            check_metres([*span, *known[:, 2]], are_points=not len(span))
        factor = metres_per_count(unit or "m")
        if len(span):
            scale, shift = fit_range(*self._display_range(), *(span * factor).tolist())
        else:
            scene = self.photo.scene(self.photo.size)
            scale, shift = fit_distances(
                self.disparity, self._display_range(), (known * (1, 1, factor)).tolist(), scene
            )
        return replace(self, coarse_disparity=(scale * self.coarse_disparity + shift).clip(0), is_metric=True)

    def preview(self, limits: tuple[float, float] | None = None) -> np.ndarray:
        """H×W×3 uint8, with near things bright."""
        colours = colourise(self.coarse_disparity, limits or self._display_range())
        return self._scene_only(cv2.resize(colours, self.photo.size))

    def mask_levels(self) -> np.ndarray | None:
        """`tom_mask` as 0–255, for a quarter of the memory."""
        if self.coarse_mask is None:
            return None
        return self._scene_only(cv2.resize(np.rint(self.coarse_mask * 255).astype(np.uint8), self.photo.size))

    def point_cloud(self, camera: CameraSource | None = None) -> PointCloud:
        if self.depth_m is None:
            raise GlassdepthError(f"a point cloud {NEEDS_METRES} (in Python, call anchored())")
        return cloud_of(self.photo, self.depth_m, camera)


def camera_of(photo: Photo, camera: CameraSource | None) -> Camera:
    """In the photo's pixels: the one given, else from the photo's focal length, else a typical one."""
    photo.check_pinhole()
    if camera is None:
        return Camera.assumed(*photo.size, photo.focal_35mm, photo.pixel_aspect)
    return read_camera(camera).for_photo(photo.size)


def cloud_of(photo: Photo, depth_m: np.ndarray, camera: CameraSource | None) -> PointCloud:
    """A cloud of at most two million points."""
    pinhole = camera_of(photo, camera)
    if camera is None and photo.focal_35mm is None:
        announce("No camera was given and the photo names no focal length; assuming a 28 mm equivalent lens")
    shrink = min(1, (_CLOUD_PIXELS / depth_m.size) ** 0.5)
    size = scaled_size((depth_m.shape[1], depth_m.shape[0]), shrink)
    pixels = cv2.resize(photo.pixels, size, interpolation=cv2.INTER_AREA)
    return point_cloud(resize_map(depth_m, size, nearest=True), pixels, pinhole.scaled(size[0] / photo.size[0]))
