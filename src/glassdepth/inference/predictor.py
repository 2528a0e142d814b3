"""`load()` and what it returns."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from io import IOBase
from operator import length_hint
from pathlib import Path

import cv2
import numpy as np

from glassdepth.checkpoints.source import ModelSource, resolve, resolve_repairer
from glassdepth.choices import Detail, Precision, Variant
from glassdepth.engines.choice import start_engine
from glassdepth.engines.repair_engine import RepairEngine
from glassdepth.errors import GlassdepthError
from glassdepth.files.arrays import Source, is_path
from glassdepth.files.cache import folder_identity
from glassdepth.files.cameras import CameraSource, depth_unit, read_camera
from glassdepth.files.discovery import plan_jobs
from glassdepth.files.images import check_same_view, check_size, room_for
from glassdepth.files.maps import load_depth, read_mask
from glassdepth.files.photos import PHOTO_SUFFIXES, Photo, read_photo
from glassdepth.files.units import Unit, assumption
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import Camera
from glassdepth.inference.bars import with_bars
from glassdepth.inference.detail import with_details, zoom_of
from glassdepth.inference.fusion import Report, fuse
from glassdepth.inference.mending import mend_prediction
from glassdepth.inference.overlap import overlapped
from glassdepth.inference.prediction import Prediction, probability
from glassdepth.inference.repairing import Policy, Repair, repair_depth
from glassdepth.network.spec import Outputs
from glassdepth.notices import announce


class Predictor:
    """A model that is ready to run. One instance may be used from several threads."""

    def __init__(
        self,
        source: ModelSource,
        device: str = "auto",
        base: Predictor | None = None,
        precision: Precision = "auto",
        detail: Detail = "normal",
        repairer: str | Path | None = None,
    ) -> None:
        self._repairer = resolve_repairer(repairer)
        self.source, self.base, self._asked_device, self._zoom = source, base, device, zoom_of(detail)
        self._engine = start_engine(source, device, precision)
        self._identity = repr(
            (source.identity(), self.device, detail, folder_identity(self._repairer), base and base.identity())
        )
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

    def read(self, source: Source, detail: Detail | None = None, report: Report | None = None) -> Photo:
        """Decode a photo no larger than this model needs, or fuse a bracket into one."""
        if isinstance(source, Photo):
            return source
        if isinstance(source, list | tuple):
            return fuse(source, self._asked_device, report=report)
        zoom = zoom_of(detail) if detail else self._zoom
        needs = [model.source.spec.preprocessing.zoomed(zoom).enough_px for model in (self, self.base) if model]
        photo = read_photo(source, None if None in needs else max(filter(None, needs)))  # type: ignore[arg-type]
        if np.ptp(photo.pixels[::16, ::16]) < 2 and np.ptp(photo.pixels) < 2:
            name = str(source) if is_path(source) else "The photo"
            self._announce_once(name, lambda: f"{name} is blank, so its result means nothing")
        return photo

    def _run(self, pixels: np.ndarray, size: tuple[int, int], zoom: int) -> Outputs[np.ndarray]:
        outputs = self._engine(pixels, size)
        return outputs if zoom == 1 else with_details(outputs, self._engine(pixels, size, zoom))

    def _outputs(self, photo: Photo, zoom: int) -> Outputs[np.ndarray]:
        """The network sees the picture as it is shown: without its bars, and in square pixels."""
        if photo.box is None and photo.pixel_aspect == 1:
            return self._run(photo.pixels, photo.size, zoom)
        picture = photo.pixels[photo.box or np.s_[:, :]]
        shown = max(1, round(picture.shape[1] * photo.pixel_aspect)), len(picture)
        outputs = self._run(cv2.resize(picture, shown), shown, zoom)
        return with_bars(outputs, photo, self.source.spec.preprocessing.restore)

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

    def predict(
        self, source: Source, *, camera: CameraSource | None = None, detail: Detail | None = None
    ) -> Prediction:
        """For a path, a PIL image, or an RGB array or tensor. A list of them is a bracket: exposures of one view.

        `camera` is in the photo's pixels. Without one, the photo's focal length is taken, or else the model's estimate.
        `detail` overrides `load`'s.
        """
        photo = self.read(source, detail)
        if (self.base or self).source.spec.quantity == "depth":
            photo.check_pinhole()
        elif kind := photo.projection:
            self._announce_once(kind, lambda: f"The model knows only pinhole views, so {kind} ones come out bent")
        outputs = self._outputs(photo, zoom_of(detail) if detail else self._zoom)
        if not all(np.isfinite(values).all() for values in outputs.named().values()):
            raise GlassdepthError(f"{self.source.name}: the model's output is not finite; its weights may be damaged")
        result = self._prediction(photo, outputs)
        if self.base:
            result = mend_prediction(self.base.predict(photo), result, self._mask_of(result))
        if camera is None and photo.focal_35mm:
            return result.with_camera(Camera.assumed(*photo.size, photo.focal_35mm, photo.pixel_aspect), "exif")
        return result if camera is None else result.with_camera(camera)

    def warm_up(self, width: int, height: int) -> None:
        """Prepare for single photos of this size, as from a live camera. On CUDA it compiles, for up to a minute."""
        check_size(width, height)
        for model in filter(None, (self, self.base)):
            model._engine.warm_up((width, height))

    def overlapped[T, R](self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, Future[R]]]:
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

    @cached_property
    def _repair_engine(self) -> RepairEngine:
        return RepairEngine(self._repairer)

    def repair(
        self,
        photo: Source,
        depth: Source,
        *,
        unit: Unit | None = None,
        mask: Source | None = None,
        camera: CameraSource | None = None,
        trusted: bool = False,
        fill_all: bool = False,
    ) -> Repair:
        """Mend a depth camera's map, which must be registered to the photo. `camera` is in the photo's pixels.

        Integers are millimetres and floats metres, unless `unit` says otherwise. A `mask` replaces the model's.
        The photo's `Prediction` may stand in for it, which saves running the network again. Depth that does not look
        like the photo's is refused, unless it is `trusted`. Doubtful holes stay unknown, unless `fill_all` is set.
        """
        stated = None if camera is None else read_camera(camera)
        sensor = load_depth(depth, depth_unit(stated, unit))
        picture = photo.photo if isinstance(photo, Prediction) else self.read(photo)
        given_mask = None if mask is None else read_mask(mask)
        for name, values in (("depth", sensor.metres), ("mask", given_mask)):
            if values is not None:
                check_same_view(name, values.shape, picture.size)
        picture.check_pinhole()
        prediction = photo if isinstance(photo, Prediction) else self.predict(picture)
        chance = self._mask_of(prediction) if given_mask is None else given_mask.astype(np.float32)
        if assumed := sensor.assumed_unit:
            self._announce_once(assumed, lambda: assumption(assumed, sensor.metres))
        policy = Policy(fill_all, checks_view=not trusted, checks_unit=bool(assumed) and not trusted)
        prediction = prediction.with_camera(stated) if stated else prediction
        return repair_depth(self._repair_engine, sensor.metres, prediction, chance, policy)

    def _mask_of(self, prediction: Prediction) -> np.ndarray:
        if prediction.coarse_mask is None:
            raise GlassdepthError(f"{self.source.name}: gives no mask of glass and mirrors, which mending needs")
        return prediction.coarse_mask


def load(
    model: str | Path | None = None,
    *,
    device: str = "auto",
    variant: Variant | None = None,
    base: str | Path | None = None,
    precision: Precision = "auto",
    detail: Detail = "normal",
    repairer: str | Path | None = None,
) -> Predictor:
    """Load the bundled model, a hub id, a transformers folder, a training run or an original `.pth` file.

    `variant` says what a `.pth` file is. With `base`, that model's output is kept, and mended on glass and mirrors.
    `precision` is "float" or "int8"; by default only the bundled model, on an x86 CPU, is quantised.
    `detail="high"` looks at each photo a second time, twice as large, for thin things. `repairer` is a run that
    trained a repair network, to use instead of the bundled one.
    """
    source = resolve(model, variant)
    general = Predictor(resolve(base, variant), device, None, precision) if base else None
    return Predictor(source, device, general, precision, detail, repairer)
