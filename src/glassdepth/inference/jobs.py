"""Files in, files out: what `predict`, `repair` and `fuse` do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from glassdepth.errors import GlassdepthError, describe
from glassdepth.files.digests import content_digest
from glassdepth.files.discovery import Job, is_our_output, plan_jobs, visible_files
from glassdepth.files.distances import read_distances
from glassdepth.files.images import room_for
from glassdepth.files.maps import MAP_SUFFIXES, check_picture_suffix, read_mask, write_picture
from glassdepth.files.pairing import Partners, is_named_as_mask, may_be_depth, name_below
from glassdepth.files.photos import PHOTO_SUFFIXES
from glassdepth.files.record import Results, own_file
from glassdepth.files.signature import is_signed
from glassdepth.files.units import Unit, metres_per_count
from glassdepth.files.video_reading import VIDEO_SUFFIXES, is_video
from glassdepth.geometry.anchoring import KnownDistance
from glassdepth.inference.fusion import fuse
from glassdepth.inference.outputs import HEAD_FORMATS, SHAPE_FORMATS, CameraChoice, save_prediction, save_repair
from glassdepth.inference.overlap import overlapped
from glassdepth.inference.prediction import NEEDS_METRES
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.video import save_video
from glassdepth.notices import announce, track

_OF_THE_PHOTO_ALONE = (".mask.png", ".preview.jpg", ".mirror.png", ".normals.png", ".normals.npy", ".confidence.png")
_UNAFFECTED = {"metres": _OF_THE_PHOTO_ALONE, "camera": _OF_THE_PHOTO_ALONE}


@dataclass(frozen=True)
class Destination:
    out: Path
    formats: frozenset[str] = frozenset()
    camera: CameraChoice = field(default_factory=CameraChoice)
    overwrite: bool = False


@dataclass(frozen=True)
class Anchors:
    known: Sequence[KnownDistance] = ()
    near: float | None = None
    far: float | None = None
    unit: Unit | None = None

    @classmethod
    def read(cls, distances: Path | None, near: float | None, far: float | None, unit: Unit | None) -> "Anchors | None":
        if (near is None) != (far is None) or (distances and near is not None):
            raise GlassdepthError("give either --distances, or both --near and --far")
        return (
            cls(read_distances(distances) if distances else (), near, far, unit)
            if distances or far is not None
            else None
        )


@dataclass(frozen=True)
class Sensor:
    """Files, or folders of them."""

    depth: Path
    mask: Path | None = None
    unit: Unit | None = None
    trusted: bool = False


@dataclass(frozen=True)
class Outcome:
    job: Job
    remark: str | None = None
    fault: str | None = None
    was_done: bool = False


def _write(
    job: Job, predictor: Predictor, to: Destination, basis: dict[str, object], work: Callable[[Job], str | None]
) -> Outcome:
    """Do the work under a hidden name, unless its results are there already."""
    camera = None if to.camera == CameraChoice() else to.camera
    basis = basis | {"model": predictor.identity(), "camera": camera}
    results = Results(job.stem, to.overwrite, basis, sorted(to.formats))
    if results.are_done():
        return Outcome(job, was_done=True)
    # A video takes long, so what would be in its way is looked for first.
    if is_video(job.source):
        in_the_way = [*job.output(".frames").glob("frames.json"), *job.output(".frames").glob("[0-9]" * 6 + ".*")]
        in_the_way += [job.output(".preview.mp4")] if "preview" in to.formats or not to.formats else []
        results.check_free(path.relative_to(job.stem.parent).as_posix() for path in in_the_way)
    with room_for(job.source), results.writing(_UNAFFECTED) as stem:
        return Outcome(job, work(replace(job, stem=stem)))


def _outcomes(predictor: Predictor, work: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Iterator[Outcome]:
    """One bad file does not end a folder. Videos run in the caller's thread, where Ctrl+C reaches them."""
    videos = {job for job in jobs if is_video(job.source)}
    for futures in (
        predictor.overlapped(work, [job for job in jobs if job not in videos]),
        overlapped(work, [job for job in jobs if job in videos], 1),
    ):
        for job, future in futures:
            if error := future.exception():
                yield Outcome(job, fault=f"{job.source}: {describe(error).removeprefix(f'{job.source}: ')}")
            else:
                yield future.result()


def _check_formats(predictor: Predictor, formats: frozenset[str]) -> None:
    lacking = formats & HEAD_FORMATS - predictor.heads
    if lacking and lacking == formats:
        raise GlassdepthError(f"{predictor.source.name}: gives no {min(lacking)} output")
    for name in sorted(lacking):
        announce(f"{predictor.source.name} gives no {name} output, so none is written")


def predict_files(
    inputs: Sequence[Path], load: Callable[[], Predictor], to: Destination, anchors: Anchors | None, bracket: bool
) -> Iterator[Outcome]:
    """The model is loaded only once the inputs have been found. A bracket takes its first shot's name."""
    jobs = plan_jobs(inputs, to.out, PHOTO_SUFFIXES if bracket else PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    predictor, shots = load(), [job.source for job in jobs] if bracket else []
    if to.formats & SHAPE_FORMATS and not anchors and not predictor.gives_metres:
        raise GlassdepthError(f"a point cloud or a mesh {NEEDS_METRES}")
    _check_formats(predictor, to.formats)

    def save(job: Job) -> None:
        if not bracket and is_video(job.source):
            if anchors:
                raise GlassdepthError("known distances hold for one view, so they cannot anchor a video")
            return save_video(job, predictor, to.formats, to.camera)
        prediction = to.camera.applied(predictor.predict(shots or job.source))
        if anchors:
            prediction = prediction.anchored(anchors.known, near_m=anchors.near, far_m=anchors.far, unit=anchors.unit)
        return save_prediction(job, prediction, to.formats)

    def work(job: Job) -> Outcome:
        contents = [content_digest(path) for path in shots or [job.source]]
        return _write(job, predictor, to, {"photo": contents, "metres": anchors}, save)

    chosen = jobs[:1] if bracket else jobs
    yield from track(_outcomes(predictor, work, chosen), "Working", len(chosen))


def _files_for(given: Path, photos: Path, fits: Callable[[Path], bool]) -> list[Path]:
    """Where the photos lie in the same folder, only the files that can be of this kind count."""
    if not given.is_dir():
        return [given]
    found = [path for path in visible_files(given, MAP_SUFFIXES) if not is_our_output(path)]
    return [*filter(fits, found)] if photos.resolve().is_relative_to(given.resolve()) else found


def repair_files(photos: Path, sensor: Sensor, load: Callable[[], Predictor], to: Destination) -> Iterator[Outcome]:
    if photos.is_dir() and not all(path.is_dir() for path in (sensor.depth, sensor.mask) if path):
        raise GlassdepthError("a folder of photos needs folders for --depth and --mask too")
    if wanted := to.formats & {"behind", "confidence"}:
        raise GlassdepthError(f"{min(wanted)} is an output of predict, not of repair")
    unit = to.camera.stated.depth_scale if to.camera.stated and sensor.unit is None else sensor.unit
    scale = unit and metres_per_count(unit)
    depths = _files_for(sensor.depth, photos, may_be_depth)
    masks = _files_for(sensor.mask, photos, is_named_as_mask) if sensor.mask else []
    # Where photos and depth share a folder, labels may lie there too.
    labels = (
        _files_for(photos, sensor.depth, is_named_as_mask)
        if photos.is_dir() and sensor.depth.resolve().is_relative_to(photos.resolve())
        else []
    )
    jobs, predictor = plan_jobs([photos], to.out, PHOTO_SUFFIXES, [*depths, *masks, *labels]), load()
    _check_formats(predictor, to.formats - {"mask"})
    depth_of, mask_of = (_finder(given, files) for given, files in ((sensor.depth, depths), (sensor.mask, masks)))

    def work(job: Job) -> Outcome:
        depth, mask = depth_of(job), mask_of(job)

        def save(staged: Job) -> str:
            prediction, known = to.camera.applied(predictor.predict(job.source)), read_mask(mask) if mask else None
            repair = predictor.repair(prediction, depth, unit=unit, mask=known, trusted=sensor.trusted)
            save_repair(staged, prediction, repair, to.formats, known)
            return (
                f"{job.name}: replaced {repair.replaced.mean():.1%} of the pixels; fit residual {repair.residual:.1%}"
            )

        metres = [content_digest(path) for path in (depth, mask) if path], scale
        return _write(job, predictor, to, {"photo": [content_digest(job.source)], "metres": metres}, save)

    yield from track(_outcomes(predictor, work, jobs), "Working", len(jobs))


def _finder(given: Path | None, files: Sequence[Path]) -> Callable[[Job], Path | None]:
    if given is None or not given.is_dir():
        return lambda _: given
    partners = Partners(given, files)
    return lambda job: partners.of(name_below(job.name, Path()))


def fuse_files(exposures: Sequence[Path], out: Path, device: str, working_px: int, overwrite: bool) -> int:
    """Returns the number of shots. An earlier result that lies among them is not one."""
    check_picture_suffix(out)
    shots = [job.source for job in plan_jobs(exposures, out.parent, PHOTO_SUFFIXES)]
    others = [shot for shot in shots if shot.resolve() != out.resolve()]
    if others != shots and not is_signed(out):
        raise GlassdepthError(f"{out}: is one of the shots; choose another --out")
    with own_file(out, overwrite).writing() as staged:
        fused = fuse(others, device, working_px)
        write_picture(staged, fused.pixels, fused.pixel_aspect)
    return len(others)
