"""Files in, files out: what `repair` does."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from glassdepth.errors import GlassdepthError
from glassdepth.extras import needs_extra
from glassdepth.files.cameras import depth_unit
from glassdepth.files.digests import content_digest
from glassdepth.files.discovery import Job, is_our_output, plan_jobs, visible_files
from glassdepth.files.maps import MAP_SUFFIXES, read_mask
from glassdepth.files.pairing import Partners, is_named_as_mask, may_be_depth, name_below
from glassdepth.files.photos import PHOTO_SUFFIXES
from glassdepth.files.units import Unit, metres_per_count
from glassdepth.inference.jobs import Destination, Outcome, check_formats, run_jobs, write_results
from glassdepth.inference.outputs import CameraChoice, save_repair
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.repairing import Repair
from glassdepth.inference.stream import RepairStream
from glassdepth.notices import track


@dataclass(frozen=True)
class Handling:
    """How the sensor's maps are to be taken."""

    unit: Unit | None = None
    trusted: bool = False
    fill_all: bool = False
    steady: bool = False

    def settled(self, camera: CameraChoice) -> Handling:
        """With the unit from the camera's file if there is no other, as metres a count."""
        unit = depth_unit(camera.stated, self.unit)
        return replace(self, unit=unit and metres_per_count(unit))

    def mender(self, predictor: Predictor) -> Callable[..., Repair]:
        options = {"unit": self.unit, "trusted": self.trusted, "fill_all": self.fill_all}
        return RepairStream(predictor, **options) if self.steady else partial(predictor.repair, **options)  # type: ignore[arg-type]


def _files_for(given: Path, photos: Path, fits: Callable[[Path], bool]) -> list[Path]:
    """Where the photos lie in the same folder, only the files that can be of this kind count."""
    if not given.is_dir():
        return [given]
    found = [path for path in visible_files(given, MAP_SUFFIXES) if not is_our_output(path)]
    return [*filter(fits, found)] if photos.resolve().is_relative_to(given.resolve()) else found


def repair_files(
    photos: Path, depth: Path, mask: Path | None, handling: Handling, load: Callable[[], Predictor], to: Destination
) -> Iterator[Outcome]:
    if photos.is_dir() and not all(path.is_dir() for path in (depth, mask) if path):
        raise GlassdepthError("a folder of photos needs folders for --depth and --mask too")
    if "behind" in to.formats:
        raise GlassdepthError("behind is an output of predict, not of repair")
    depths = _files_for(depth, photos, may_be_depth)
    masks = _files_for(mask, photos, is_named_as_mask) if mask else []
    # Where photos and depth share a folder, labels may lie there too.
    labels = (
        _files_for(photos, depth, is_named_as_mask)
        if photos.is_dir() and depth.resolve().is_relative_to(photos.resolve())
        else []
    )
    jobs, predictor = plan_jobs([photos], to.out, PHOTO_SUFFIXES, [*depths, *masks, *labels]), load()
    check_formats(predictor, to.formats - {"mask", "confidence"})
    depth_of, mask_of = (_finder(given, files) for given, files in ((depth, depths), (mask, masks)))

    handling = handling.settled(to.camera)
    mend = handling.mender(predictor)

    def work(job: Job) -> Outcome:
        sensor, marked = depth_of(job), mask_of(job)

        def save(staged: Job) -> str:
            prediction, known = to.camera.applied(predictor.predict(job.source)), read_mask(marked) if marked else None
            repair = mend(prediction, sensor, mask=known)
            save_repair(staged, prediction, repair, to.formats, known)
            shares = f"filled {repair.filled.mean():.1%} of the pixels and overruled {repair.overruled.mean():.1%}"
            return f"{job.name}: {shares}; fit residual {repair.residual:.1%}"

        metres = [content_digest(path) for path in (sensor, marked) if path], handling
        return write_results(job, predictor, to, {"photo": [content_digest(job.source)], "metres": metres}, save)

    if handling.steady:
        jobs = sorted(jobs, key=lambda job: _counting_order(str(job.name)))
    yield from track(run_jobs(predictor, work, jobs, in_turn=handling.steady), "Working", len(jobs))


def _counting_order(name: str) -> list[int | str]:
    """Frame 9 comes before frame 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def _finder(given: Path | None, files: Sequence[Path]) -> Callable[[Job], Path | None]:
    if given is None or not given.is_dir():
        return lambda _: given
    partners = Partners(given, files)
    return lambda job: partners.of(name_below(job.name, Path()))


def repair_recorded(
    path: Path,
    named_topics: tuple[str | None, str | None],
    handling: Handling,
    load: Callable[[], Predictor],
    to: Destination,
) -> Iterator[Outcome]:
    """`named_topics` are the colour's and the depth's, where the user has chosen them."""
    if to.formats:
        raise GlassdepthError("a recording is written as a recording, so it takes no --format")
    with needs_extra("ros"):
        from glassdepth.files import recordings
        from glassdepth.inference.recording import repair_recording
    topics, predictor, handling = recordings.find_topics(path, *named_topics), load(), handling.settled(to.camera)
    camera, mend = CameraChoice(topics.camera) if to.camera == CameraChoice() else to.camera, handling.mender(predictor)

    def save(staged: Job) -> str:
        out = staged.output(recordings.copy_suffix(path))
        return repair_recording(
            path, out, topics, predictor, lambda seen, depth: mend(camera.applied(seen), depth), handling.unit
        )

    files = sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]
    basis: dict[str, object] = {"photo": [*map(content_digest, files)], "metres": (handling, topics)}
    job = Job(path, Path(path.name), to.out / (path.resolve().name if path.is_dir() else path.stem))
    yield write_results(job, predictor, to, basis, save)
