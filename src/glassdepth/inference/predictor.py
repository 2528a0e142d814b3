"""`load()` and what it returns."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from io import IOBase
from operator import length_hint
from pathlib import Path

import cv2
import numpy as np

from glassdepth.checkpoints.source import ModelSource, resolve
from glassdepth.choices import Precision, Variant
from glassdepth.engines.choice import start_engine
from glassdepth.errors import GlassdepthError
from glassdepth.files.arrays import Source, is_path
from glassdepth.files.cameras import CameraSource, read_camera
from glassdepth.files.discovery import plan_jobs
from glassdepth.files.images import check_same_view, check_size, room_for
from glassdepth.files.maps import load_depth, read_mask, resize_map
from glassdepth.files.photos import PHOTO_SUFFIXES, Photo, read_photo
from glassdepth.files.units import Unit, assumption
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.repair import Repair, mend, repair_depth
from glassdepth.inference.fusion import fuse
from glassdepth.inference.overlap import R, T, overlapped
from glassdepth.inference.prediction import Prediction, probability
from glassdepth.network.spec import Outputs
from glassdepth.notices import announce


class Predictor:
    """A model that is ready to run. One instance may be used from several threads."""

    def __init__(
        self, source: ModelSource, device: str = "auto", base: "Predictor | None" = None, precision: Precision = "auto"
    ) -> None:
        self.source, self.base, self._asked_device = source, base, device
        self._engine = start_engine(source, device, precision)
        self._identity = repr((source.identity(), self.device, base and base.identity()))
        self._said: set[str] = set()
        announce(f"Running {source.name} on {self.device}")

    @property
    def device(self) -> str:
        return self._engine.device

    @property
    def gives_metres(self) -> bool:
        return (self.base or self).source.spec.gives_metres

    @property
    def heads(self) -> set[str]:
        """The further outputs that predictions hold. Mending keeps only the mask."""
        own = set(self.source.spec.heads)
        return own & {"mask"} | self.base.heads if self.base else own

    def identity(self) -> str:
        """Changes whenever the results may."""
        return self._identity

    def _announce_once(self, topic: str, message: Callable[[], str]) -> None:
        """A live camera would have it said for every frame."""
        if topic not in self._said:
            self._said.add(topic)
            announce(message())

    def read(self, source: Source) -> Photo:
        """Decode a photo no larger than this model needs, or fuse a bracket into one."""
        if isinstance(source, Photo):
            return source
        if isinstance(source, list | tuple):
            return fuse(source, self._asked_device)
        needs = [model.source.spec.preprocessing.enough_px for model in (self, self.base) if model]
        photo = read_photo(source, None if None in needs else max(filter(None, needs)))  # type: ignore[arg-type]
        if np.ptp(photo.pixels[::16, ::16]) < 2 and np.ptp(photo.pixels) < 2:
            name = str(source) if is_path(source) else "The photo"
            self._announce_once(name, lambda: f"{name} is blank, so its result means nothing")
        return photo

    def _outputs(self, photo: Photo) -> Outputs[np.ndarray]:
        """The network sees the picture as it is shown: without its bars, and in square pixels."""
        if photo.box is None and photo.pixel_aspect == 1:
            return self._engine(photo.pixels, photo.size)
        height, width = photo.pixels.shape[:2]
        rows, columns = photo.box or (slice(0, height), slice(0, width))
        size = columns.stop - columns.start, rows.stop - rows.start
        shown = max(1, round(size[0] * photo.pixel_aspect)), size[1]
        outputs = self._engine(cv2.resize(photo.pixels[rows, columns], shown), shown)
        bars = (rows.start, height - rows.stop), (columns.start, width - columns.stop)
        restore = self.source.spec.preprocessing.restore

        def barred(values: np.ndarray) -> np.ndarray:
            if values.ndim == 2:
                return np.pad(restore(values, size), bars, "edge")
            return np.stack([*map(barred, values)]) if values.ndim else values

        return outputs.map(barred) if photo.box else outputs

    def _prediction(self, photo: Photo, outputs: Outputs[np.ndarray]) -> Prediction:
        mask = None if outputs.tom_logits is None else probability(outputs.tom_logits)
        camera, steps = Camera.assumed(*photo.size, None, photo.pixel_aspect), self.source.spec.preprocessing
        further = replace(outputs, disparity=None, depth_m=None, tom_logits=None)
        if outputs.depth_m is None or photo.projection:
            return Prediction(photo, outputs.named()["disparity"], mask, steps, camera)
        if outputs.focal is None:
            return Prediction(photo, invert(outputs.depth_m), mask, steps, camera, scale_source="estimated")
        camera = photo.centred_camera(float(outputs.focal))
        return Prediction(photo, invert(outputs.depth_m), mask, steps, camera, "estimated", "estimated", further)

    def predict(self, source: Source, *, camera: CameraSource | None = None) -> Prediction:
        """For a path, a PIL image, or an RGB array or tensor. A list of them is a bracket: exposures of one view.

        `camera` is in the photo's pixels. Without one, the photo's focal length is taken, or else the model's estimate.
        """
        photo = self.read(source)
        if (self.base or self).source.spec.quantity == "depth":
            photo.check_pinhole()
        elif kind := photo.projection:
            self._announce_once(kind, lambda: f"The model knows only pinhole views, so {kind} ones come out bent")
        outputs = self._outputs(photo)
        if not all(np.isfinite(values).all() for values in outputs.named().values()):
            raise GlassdepthError(f"{self.source.name}: the model's output is not finite; its weights may be damaged")
        result = self._prediction(photo, outputs)
        if self.base:
            result = self._mend_base(self.base.predict(photo), result)
        if camera is None and photo.focal_35mm:
            return result.with_camera(Camera.assumed(*photo.size, photo.focal_35mm, photo.pixel_aspect), "exif")
        return result if camera is None else result.with_camera(camera)

    def warm_up(self, width: int, height: int) -> None:
        """Prepare for single photos of this size, as from a live camera. On CUDA it compiles, for up to a minute."""
        check_size(width, height)
        for model in filter(None, (self, self.base)):
            model._engine.warm_up((width, height))

    def overlapped(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, Future[R]]]:
        """Each item with the future of some work that calls this model, with enough under way to keep it busy."""
        with self._engine.many_calls() if length_hint(items, 2) > 1 else nullcontext(1) as at_once:
            yield from overlapped(work, items, at_once)

    def predict_all(
        self, paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
    ) -> Iterator[tuple[Path, Prediction]]:
        """Each photo of the given files and folders, in order. Reading is overlapped with the network."""
        given = [*paths] if isinstance(paths, Iterable) and not isinstance(paths, str | IOBase) else [paths]
        if not all(map(is_path, given)):
            raise GlassdepthError("predict_all() takes paths of files and folders; call predict() for anything else")

        def predict(path: Path) -> Prediction:
            with room_for(path):
                return self.predict(path)

        files = [job.source for job in plan_jobs([*map(Path, given)], Path(), PHOTO_SUFFIXES)]  # type: ignore[arg-type]
        for path, outcome in self.overlapped(predict, files):
            yield path, outcome.result()

    def repair(
        self,
        photo: Source,
        depth: Source,
        *,
        unit: Unit | None = None,
        mask: Source | None = None,
        camera: CameraSource | None = None,
        trusted: bool = False,
    ) -> Repair:
        """Mend a depth camera's map, which must be registered to the photo. `camera` is in the photo's pixels.

        Integers are millimetres and floats metres, unless `unit` says otherwise. A `mask` replaces the model's.
        The photo's `Prediction` may stand in for it, which saves running the network again. Depth that does not look
        like the photo's is refused, unless it is `trusted`.
        """
        stated = None if camera is None else read_camera(camera)
        sensor = load_depth(depth, stated.depth_scale if stated and unit is None else unit)
        picture = photo.photo if isinstance(photo, Prediction) else self.read(photo)
        given_mask, size = None if mask is None else read_mask(mask), (sensor.metres.shape[1], sensor.metres.shape[0])
        for name, values in (("depth", sensor.metres), ("mask", given_mask)):
            if values is not None:
                check_same_view(name, values.shape, picture.size)
        if assumed := sensor.assumed_unit:
            self._announce_once(assumed, lambda: assumption(assumed, sensor.metres))
        picture.check_pinhole()
        prediction = photo if isinstance(photo, Prediction) else self.predict(picture)
        pinhole = (stated.for_photo(picture.size) if stated else prediction.camera).scaled(size[0] / picture.size[0])
        chance = self._mask_of(prediction) if given_mask is None else given_mask.astype(np.float32)
        scene = picture.scene(size)
        if scene is None:
            return repair_depth(sensor.metres, prediction.coarse_disparity, chance, pinhole, trusted)
        inner = repair_depth(sensor.metres * scene, prediction.coarse_disparity, chance, pinhole, trusted)
        # A sensor may see more than the colour camera, so its readings under bars stay. What is cut out is gone.
        outer_m = sensor.metres * (picture.opaque is None)
        depth_m = np.where(scene, inner.depth_m, outer_m)
        return Repair(depth_m, depth_m != sensor.metres, inner.residual)

    def _mask_of(self, prediction: Prediction) -> np.ndarray:
        if prediction.coarse_mask is None:
            raise GlassdepthError(f"{self.source.name}: gives no mask of glass and mirrors, which mending needs")
        return prediction.coarse_mask

    def _mend_base(self, base: Prediction, own: Prediction) -> Prediction:
        """The base model's disparity is treated as a sensor's, once its unknown shift is taken out of the way."""
        mask, values = self._mask_of(own), base.coarse_disparity
        size = values.shape[::-1]
        if np.ptp(values) == 0 or (resize_map(mask, size) > 0.3).mean() > 0.9:
            return own
        # Mending compares ratios, so a relative map is given the range of a typical room: 1 m to 5 m.
        scale = 1.0 if base.is_metric else 0.8 / float(np.ptp(values))
        shift = 0.0 if base.is_metric else 0.2 - scale * float(values.min())
        mended, replaced, _ = mend(scale * values + shift, own.coarse_disparity, mask, Camera.assumed(*size))
        return replace(base, coarse_disparity=np.where(replaced, (mended - shift) / scale, values), coarse_mask=mask)


def load(
    model: str | Path | None = None,
    *,
    device: str = "auto",
    variant: Variant | None = None,
    base: str | Path | None = None,
    precision: Precision = "auto",
) -> Predictor:
    """Load the bundled model, a hub id, a transformers folder, a training run or an original `.pth` file.

    `variant` says what a `.pth` file is. With `base`, that model's output is kept, and mended on glass and mirrors.
    `precision` is "float" or "int8"; by default only the bundled model, on an x86 CPU, is quantised.
    """
    source = resolve(model, variant)
    return Predictor(
        source, device, Predictor(resolve(base, variant), device, None, precision) if base else None, precision
    )
