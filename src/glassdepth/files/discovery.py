"""Which files a command reads, and under which names their results go."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from unicodedata import normalize

from glassdepth.errors import GlassdepthError
from glassdepth.files.pairing import depth_maps_among, name_below
from glassdepth.files.record import Results
from glassdepth.files.signature import is_signed
from glassdepth.notices import announce

# What may follow a stem in the name of a file that we write and could also read.
_OUTPUT_ENDINGS = (
    *(".preview.jpg", ".preview.mp4", ".mask.png", ".replaced.png"),
    *(".mirror.png", ".normals.png", ".normals.npy", ".behind.npy", ".confidence.png"),
    *(f".{quantity}.{suffix}" for quantity in ("depth", "disparity") for suffix in ("png", "exr", "npy")),
)


@dataclass(frozen=True)
class Job:
    source: Path
    name: Path
    """The source's path below the folder that was given, or its bare name."""
    stem: Path

    def output(self, ending: str) -> Path:
        return self.stem.with_name(self.stem.name + ending)


def is_recording(path: Path) -> bool:
    """Of ROS. A folder of photos may hold a `metadata.yaml` too, so that is not enough."""
    if path.is_dir():
        return (path / "metadata.yaml").is_file() and any(any(path.glob(f"*{kind}*")) for kind in (".mcap", ".db3"))
    return path.suffix in {".bag", ".mcap", ".db3"}


def visible_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Everything below a folder with one of the suffixes, in any case, unless it or a folder above it is hidden."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in suffixes
        and not any(part.startswith(".") or part == "__MACOSX" for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]


def files_by_stem(folder: Path, suffixes: Collection[str]) -> dict[str, list[Path]]:
    """A folder's files, keyed by their path below it without the suffix."""
    found: dict[str, list[Path]] = {}
    for path in visible_files(folder, suffixes):
        found.setdefault(name_below(path, folder), []).append(path)
    return found


def is_our_output(path: Path) -> bool:
    if not (path.name.endswith(_OUTPUT_ENDINGS) and path.is_file()):
        return False
    return is_signed(path) or Results(path.with_suffix("").with_suffix("")).wrote(path.name)


def _photos_in(folder: Path, suffixes: Collection[str], passed_over: Collection[str]) -> list[Path]:
    found = [path for path in visible_files(folder, suffixes) if not is_our_output(path)]
    found = [path for path in found if _identity(path.resolve()) not in passed_over]
    if maps := depth_maps_among(found):
        announce(f"Passing over {len(maps)} depth maps in {folder}, such as {min(maps).name}")
    if len(found) == len(maps):
        raise GlassdepthError(f"{folder}: no photos in this folder")
    return [path for path in found if path not in maps]


def _identity(path: Path) -> str:
    """Equal for names that macOS and Windows take for one file."""
    return normalize("NFC", str(path)).casefold()


def plan_jobs(
    inputs: Sequence[Path], out: Path, suffixes: Collection[str], protected: Collection[Path] = ()
) -> list[Job]:
    """One job a file, with stems under `out` that mirror the input tree and overwrite no input or `protected` file.

    Neither those nor other depth maps are taken for photos.
    Files whose stems clash keep their suffix in the stem (`a.jpg`, `a.png`), and get a number if that is not enough.
    """
    sources: dict[Path, tuple[Path, Path]] = {}
    partners = {_identity(path.resolve()) for path in protected}
    for given in inputs:
        if not given.is_dir() and (_identity(given.resolve()) in partners or depth_maps_among([given])):
            raise GlassdepthError(f"{given}: is a depth map or a mask, not a photo")
        for path in _photos_in(given, suffixes, partners) if given.is_dir() else [given]:
            name = path.relative_to(given) if given.is_dir() else Path(path.name)
            sources.setdefault(path.parent.resolve() / path.name, (path, name))
    root = out.resolve()
    precious = {_identity(form) for path in (*sources, *protected) for form in (path.absolute(), path.resolve())}
    wanted = Counter(_identity(name.with_suffix("")) for _, name in sources.values())
    used: set[str] = set()

    def is_free(stem: Path) -> bool:
        overwrites = any(_identity(root / f"{stem}{ending}") in precious for ending in _OUTPUT_ENDINGS)
        return _identity(stem) not in used and not overwrites

    jobs = []
    for path, name in sources.values():
        stem = name.with_suffix("")
        if wanted[_identity(stem)] > 1 or not is_free(stem):
            longer = (name if number == 1 else Path(f"{name}-{number}") for number in count(1))
            stem = next(other for other in longer if _identity(other) not in wanted and is_free(other))
        used.add(_identity(stem))
        jobs.append(Job(path, name, out / stem))
    return jobs
