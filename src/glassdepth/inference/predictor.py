"""`load()` and what it returns."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import replace
from operator import length_hint
from pathlib import Path

import numpy as np

from glassdepth.errors import GlassdepthError
from glassdepth.files.discovery import plan_jobs
from glassdepth.files.maps import Unit, as_map, read_depth, resize_map, to_metres
from glassdepth.files.photos import PHOTO_SUFFIXES, Photo, PhotoSource, check_size, read_photo
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.repair import Repair, mend, repair_depth
from glassdepth.inference.fusion import fuse
from glassdepth.inference.overlap import R, T, overlapped
from glassdepth.inference.prediction import Prediction
from glassdepth.model.engine import Precision, start_engine
from glassdepth.model.source import ModelSource, Variant, resolve
from glassdepth.notices import announce


class Predictor:
    """A model that is ready to run. One instance may be used from several threads."""

    def __init__(
        self, source: ModelSource, device: str = "auto", base: "Predictor | None" = None, precision: Precision = "auto"
    ) -> None:
        self.source, self.base, self._asked_device = source, base, device
        self._engine = start_engine(source, device, precision)
        announce(f"Running {source.name} on {self.device}")

    @property
    def device(self) -> str:
        return self._engine.device

    def read(self, source: PhotoSource | Sequence[PhotoSource] | Photo) -> Photo:
        """Decode a photo no larger than this model needs, or fuse a bracket into one."""
        if isinstance(source, Photo):
            return source
        if isinstance(source, list | tuple):
            return fuse(source, self._asked_device)
        needs = [model.source.card.preprocessing.enough_px for model in (self, self.base) if model]
        return read_photo(source, None if None in needs else max(filter(None, needs)))  # type: ignore[arg-type]

    def predict(self, source: PhotoSource | Sequence[PhotoSource] | Photo) -> Prediction:
        """For a path, a PIL image or an RGB array. A list of them is a bracket: exposures of one view."""
        photo = self.read(source)
        values, logits = self._engine(photo.pixels, photo.size)
        if not np.isfinite(values).all():
            raise GlassdepthError(f"{self.source.name}: the model's output is not finite; its weights may be damaged")
        is_metric = self.source.quantity == "depth"
        mask = None if logits is None else 0.5 + 0.5 * np.tanh(logits / 2)
        own = Prediction(
            photo, invert(values) if is_metric else values, mask, self.source.card.preprocessing, is_metric
        )
        return self._mend_base(self.base.predict(photo), own) if self.base else own

    def warm_up(self, width: int, height: int) -> None:
        """Prepare for single photos of this size, as from a live camera. On CUDA it compiles, for up to a minute."""
        check_size(width, height)
        blank = np.zeros((height, width, 3), np.uint8)
        for model in filter(None, (self, self.base)):
            model._engine.warm_up((width, height))
            model._engine(blank, (width, height))

    def overlapped(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, Future[R]]]:
        """Each item with the future of some work that calls this model, with enough under way to keep it busy."""
        with self._engine.many_calls() if length_hint(items, 2) > 1 else nullcontext(1) as at_once:
            yield from overlapped(work, items, at_once)

    def predict_all(
        self, paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
    ) -> Iterator[tuple[Path, Prediction]]:
        """Each photo of the given files and folders, in order. Reading is overlapped with the network."""
        given = [Path(paths)] if isinstance(paths, str | os.PathLike) else [*map(Path, paths)]
        files = [job.source for job in plan_jobs(given, Path(), PHOTO_SUFFIXES)]
        for path, outcome in self.overlapped(self.predict, files):
            yield path, outcome.result()

    def repair(
        self,
        photo: PhotoSource | Photo | Prediction,
        depth: str | os.PathLike[str] | np.ndarray,
        *,
        unit: Unit | None = None,
        mask: np.ndarray | None = None,
        camera: Camera | None = None,
    ) -> Repair:
        """Mend a depth camera's map, which must be registered to the photo. `camera` is in the photo's pixels.

        Integers are millimetres and floats metres, unless `unit` says otherwise. A boolean `mask` replaces the model's.
        The photo's `Prediction` may stand in for it, which saves running the network again.
        """
        sensor_m = to_metres(as_map(depth), unit) if isinstance(depth, np.ndarray) else read_depth(Path(depth), unit)
        picture = photo.photo if isinstance(photo, Prediction) else self.read(photo)
        width, height = picture.size
        for name, values in (("depth", sensor_m), ("mask", mask)):
            if values is not None and abs(values.shape[1] / values.shape[0] * height / width - 1) > 0.01:
                size = f"{values.shape[1]}×{values.shape[0]}"
                raise GlassdepthError(
                    f"the {name} is {size} and the photo {width}×{height}: the aspect ratios must match"
                )
        prediction = photo if isinstance(photo, Prediction) else self.predict(picture)
        probability = (
            self._mask_of(prediction) if mask is None else (mask > (0.5 if mask.max() <= 1 else 127)).astype(np.float32)
        )
        camera = (camera or Camera.assumed(width, height, picture.focal_35mm)).scaled(sensor_m.shape[1] / width)
        return repair_depth(sensor_m, prediction.coarse_disparity, probability, camera)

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
