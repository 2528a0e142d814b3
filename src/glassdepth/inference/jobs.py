"""Files in, files out: what `predict` and `fuse` do, and what `repair` shares with them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from glassdepth.errors import GlassdepthError, describe
from glassdepth.files.digests import content_digest
from glassdepth.files.discovery import Job, plan_jobs
from glassdepth.files.distances import read_distances
from glassdepth.files.images import room_for
from glassdepth.files.maps import check_picture_suffix, write_picture
from glassdepth.files.photos import PHOTO_SUFFIXES
from glassdepth.files.record import Results, own_file
from glassdepth.files.signature import is_signed
from glassdepth.files.units import Unit
from glassdepth.files.video_reading import VIDEO_SUFFIXES, is_video
from glassdepth.geometry.anchoring import KnownDistance
from glassdepth.inference.fusion import fuse
from glassdepth.inference.outputs import HEAD_FORMATS, SHAPE_FORMATS, CameraChoice, save_prediction
from glassdepth.inference.overlap import overlapped
from glassdepth.inference.prediction import NEEDS_METRES
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.video import save_video
from glassdepth.notices import announce, track

_OF_THE_PHOTO_ALONE = (".mask.png", ".preview.jpg", ".mirror.png", ".normals.png", ".normals.npy")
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
    def read(cls, distances: Path | None, near: float | None, far: float | None, unit: Unit | None) -> Anchors | None:
        if (near is None) != (far is None) or (distances and near is not None):
            raise GlassdepthError("give either --distances, or both --near and --far")
        return (
            cls(read_distances(distances) if distances else (), near, far, unit)
            if distances or far is not None
            else None
        )


@dataclass(frozen=True)
class Outcome:
    job: Job
    remark: str | None = None
    fault: str | None = None
    was_done: bool = False


def write_results(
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


def run_jobs(
    predictor: Predictor, work: Callable[[Job], Outcome], jobs: Sequence[Job], in_turn: bool = False
) -> Iterator[Outcome]:
    """One bad file does not end a folder. Videos run in the caller's thread, where Ctrl+C reaches them."""
    single = {job for job in jobs if in_turn or is_video(job.source)}
    for futures in (
        predictor.overlapped(work, [job for job in jobs if job not in single]),
        overlapped(work, [job for job in jobs if job in single], 1),
    ):
        for job, future in futures:
            if error := future.exception():
                yield Outcome(job, fault=f"{job.source}: {describe(error).removeprefix(f'{job.source}: ')}")
            else:
                yield future.result()


def check_formats(predictor: Predictor, formats: frozenset[str]) -> None:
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
    check_formats(predictor, to.formats)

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
        return write_results(job, predictor, to, {"photo": contents, "metres": anchors}, save)

    chosen = jobs[:1] if bracket else jobs
    yield from track(run_jobs(predictor, work, chosen), "Working", len(chosen))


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
