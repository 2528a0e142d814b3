"""What a model says about one photo."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import cv2
import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.files.arrays import is_tensor
from glassdepth.files.cameras import CameraSource, read_camera
from glassdepth.files.photos import Photo
from glassdepth.files.previews import as_levels, coloured, display_range, shares_of_range
from glassdepth.files.units import Unit, metres_per_count
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.anchoring import can_fix_a_shift, check_metres, fit_distances, fit_one_distance, fit_range
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.clouds import PointCloud, unit_vectors
from glassdepth.geometry.meshes import Mesh
from glassdepth.geometry.sharpening import Enlarge, sharpened
from glassdepth.inference.shapes import CLOUD_PIXELS, MESH_PIXELS, cloud_of, mesh_of, size_within
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Outputs
from glassdepth.notices import announce

NEEDS_METRES = "needs metres, and relative disparity has no scale or shift: give --near and --far, or --distances"

FocalSource = Literal["given", "exif", "estimated", "assumed"]
Share = Literal["mask", "mirror", "confidence"]
ScaleSource = Literal["estimated", "distances"]


def probability(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _enlarged_levels(shares: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(as_levels(shares), size)


@dataclass(frozen=True)
class Prediction:
    """Maps are H×W float32 at the upright photo's size, and 0 wherever the photo shows no scene.

    Each is enlarged from the network's when it is first read, and is None if the model does not give it.
    """

    photo: Photo = field(repr=False)
    coarse_disparity: np.ndarray = field(repr=False)
    coarse_mask: np.ndarray | None = field(repr=False)
    preprocessing: Preprocessing = field(repr=False)
    camera: Camera
    """In the photo's pixels."""
    focal_source: FocalSource = "assumed"
    scale_source: ScaleSource | None = None
    """None for relative disparity."""
    further: Outputs[np.ndarray] = field(default_factory=Outputs, repr=False)
    """What else the network gave."""

    @property
    def is_metric(self) -> bool:
        return self.scale_source is not None

    @property
    def scales_with_focal(self) -> bool:
        """Whether the metres are our estimate, which is in proportion to the focal length."""
        return self.scale_source == "estimated" and self.further.focal is not None

    def _outlined(self, coarse: np.ndarray, size: tuple[int, int], enlarge: Enlarge) -> np.ndarray:
        """A map that grows toward the camera at (width, height), with its steps on the photo's outlines if we can."""
        edges = self.further.edges
        if edges is None or size[0] <= coarse.shape[1]:
            return enlarge(coarse, size)
        return sharpened(coarse, edges, self.photo.pixels, size, enlarge)

    def solid(self, size: tuple[int, int]) -> np.ndarray | None:
        """Which pixels show scene that is not sky, at (width, height). None if all do."""
        scene, sky = self.photo.scene(size), self.further.sky_logits
        if sky is None or sky.max() <= 0:
            return scene
        ground = self._outlined(probability(-sky), size, _enlarged_levels) >= 128
        return ground if scene is None else ground & scene

    def _blanked(self, values: np.ndarray, sky_too: bool = True) -> np.ndarray:
        size = values.shape[1], values.shape[0]
        if (kept := self.solid(size) if sky_too else self.photo.scene(size)) is not None:
            cv2.subtract(values, values, dst=values, mask=(~kept).view(np.uint8))
        return values

    def disparity_at(self, size: tuple[int, int]) -> np.ndarray:
        """`disparity` at another (width, height)."""
        return self._blanked(self._outlined(self.coarse_disparity, size, self.preprocessing.restore))

    @cached_property
    def disparity(self) -> np.ndarray:
        """Inverse depth of the first surface, up to an unknown scale and shift unless `is_metric`. Larger is nearer."""
        return self.disparity_at(self.photo.size)

    @cached_property
    def depth_m(self) -> np.ndarray | None:
        """Metres along the optical axis, with 0 for unknown or infinitely far. None unless `is_metric`."""
        return invert(self.disparity) if self.is_metric else None

    def coarse_shares(self, name: Share) -> np.ndarray | None:
        """One of the probabilities, at the network's size."""
        logits = self.further.named().get(f"{name}_logits")
        if name == "mask" or logits is None:
            return self.coarse_mask if name == "mask" else None
        return probability(logits) * (self.coarse_mask if name == "mirror" and self.coarse_mask is not None else 1)

    def _enlarged(self, shares: np.ndarray | None) -> np.ndarray | None:
        return None if shares is None else self._blanked(cv2.resize(shares, self.photo.size), sky_too=False)

    def levels(self, name: Share) -> np.ndarray | None:
        """One of the probabilities as 0–255, for a quarter of the memory."""
        shares = self.coarse_shares(name)
        return self._enlarged(None if shares is None else as_levels(shares))

    @cached_property
    def tom_mask(self) -> np.ndarray | None:
        """The probability of glass or mirror."""
        return self._enlarged(self.coarse_mask)

    @cached_property
    def mirror_mask(self) -> np.ndarray | None:
        """The probability of mirror alone."""
        return self._enlarged(self.coarse_shares("mirror"))

    @cached_property
    def confidence(self) -> np.ndarray | None:
        """The probability that depth is within 10% of the truth, once the scale of the whole is right."""
        return self._enlarged(self.coarse_shares("confidence"))

    @cached_property
    def normals(self) -> np.ndarray | None:
        """H×W×3 unit vectors with x right, y down and z forward; zero for sky."""
        coarse = self._coarse_normals()
        return None if coarse is None else self._blanked(unit_vectors(cv2.resize(coarse, self.photo.size)))

    def _coarse_normals(self) -> np.ndarray | None:
        return None if self.further.normals is None else np.dstack(list(self.further.normals))

    @cached_property
    def behind_m(self) -> np.ndarray | None:
        """Metres to what is seen through or in the surface, along the folded path. Equal to `depth_m` elsewhere."""
        log_ratio = self.further.behind_log_ratio
        if log_ratio is None or self.depth_m is None or self.tom_mask is None:
            return None
        return self.depth_m * np.where(self.tom_mask > 0.5, cv2.resize(np.exp(log_ratio.clip(0)), self.photo.size), 1)

    def display_range(self) -> tuple[float, float]:
        return display_range(self.coarse_disparity, self.solid(self.coarse_disparity.shape[::-1]))

    def with_camera(self, camera: CameraSource, source: FocalSource = "given") -> Prediction:
        """A copy for this camera. Estimated metres change with its focal length."""
        pinhole = read_camera(camera).for_photo(self.photo.size)
        shrink = (self.camera.fx * self.camera.fy / pinhole.fx / pinhole.fy) ** 0.5 if self.scales_with_focal else 1
        return replace(self, coarse_disparity=self.coarse_disparity * shrink, camera=pinhole, focal_source=source)

    def anchored(
        self, distances: Any = (), *, near_m: float | None = None, far_m: float | None = None, unit: Unit | None = None
    ) -> Prediction:
        """A metric copy, from (x, y, metres) points or the distances of the nearest and farthest 1% of the view.

        One point, or a few at one depth, will do if this is metric already. Distances that look like another unit's are
        refused, unless `unit` says what they are.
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
        points = (known * (1, 1, factor)).tolist()
        if len(span):
            scale, shift = fit_range(*self.display_range(), *(span * factor).tolist())
        elif points and self.is_metric and not can_fix_a_shift(self.disparity, self.display_range(), points):
            solid = self.solid(self.photo.size)
            scales = [fit_one_distance(self.disparity, point, solid, unit is None) for point in points]
            scale, shift = float(np.median(scales)), 0.0
            if max(scales) > 1.2 * min(scales):
                announce("The known points look equally far, unlike their distances, so only the scale is fitted")
        else:
            scale, shift = fit_distances(self.disparity, self.display_range(), points, self.solid(self.photo.size))
        return replace(self, coarse_disparity=(scale * self.coarse_disparity + shift).clip(0), scale_source="distances")

    def preview(self, limits: tuple[float, float] | None = None) -> np.ndarray:
        """H×W×3 uint8, with near things bright."""
        shares = shares_of_range(self.coarse_disparity, limits or self.display_range())
        levels = self._outlined(shares, self.photo.size, _enlarged_levels)
        return self._blanked(coloured(levels))

    def pinhole(self) -> Camera:
        """`camera`, for a use that depends on it."""
        self.photo.check_pinhole()
        if self.focal_source == "assumed":
            announce("No camera was given and the photo names no focal length; assuming a 28 mm equivalent lens")
        return self.camera

    def _depth_for(self, shape: str, pixels: int) -> np.ndarray:
        self.photo.check_pinhole()
        if not self.is_metric:
            raise GlassdepthError(f"a {shape} {NEEDS_METRES} (in Python, call anchored())")
        return invert(self.disparity_at(size_within(self.photo.size, pixels)))

    def point_cloud(self, camera: CameraSource | None = None) -> PointCloud:
        """At most two million points."""
        if camera is not None:
            return self.with_camera(camera).point_cloud()
        return cloud_of(
            self.photo, self._depth_for("point cloud", CLOUD_PIXELS), self.pinhole(), self._coarse_normals()
        )

    def mesh(self) -> Mesh:
        """Textured with the photo, and cut at depth edges."""
        return mesh_of(self.photo, self._depth_for("mesh", MESH_PIXELS), self.pinhole())
