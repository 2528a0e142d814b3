"""Which files a command reads, and under which names their results go."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from unicodedata import normalize

from glassdepth.errors import GlassdepthError
from glassdepth.files.maps import SIGNATURE

# What may follow a stem in the name of a picture or video that we write.
_OUTPUT_ENDINGS = (
    *(".preview.jpg", ".preview.mp4", ".mask.png", ".replaced.png"),
    *(".depth.png", ".depth.exr", ".depth.npy", ".disparity.png", ".disparity.exr"),
)


@dataclass(frozen=True)
class Job:
    source: Path
    name: Path
    """The source's path below the folder that was given, or its bare name."""
    stem: Path

    def output(self, ending: str) -> Path:
        return self.stem.with_name(self.stem.name + ending)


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
        found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), []).append(path)
    return found


def only_file(found: dict[str, list[Path]], stem: str, folder: Path) -> Path:
    paths = found.get(stem, [])
    if not paths:
        raise GlassdepthError(f"{folder} has no file for {stem}")
    if len(paths) > 1:
        raise GlassdepthError(
            f"{folder} has several files for {stem} ({', '.join(path.name for path in paths)}); keep one"
        )
    return paths[0]


def _is_our_output(path: Path) -> bool:
    return path.name.endswith(_OUTPUT_ENDINGS) and path.is_file() and is_signed(path)


def is_signed(path: Path) -> bool:
    """Whether glassdepth wrote this picture or video."""
    with path.open("rb") as file:
        head = file.read(4096)
        # A video's tags come after its frames.
        file.seek(max(0, path.stat().st_size - 4096))
        return SIGNATURE.encode() in head + file.read()


def _identity(path: Path) -> str:
    """Equal for names that macOS and Windows take for one file."""
    return normalize("NFC", str(path)).casefold()


def plan_jobs(
    inputs: Sequence[Path], out: Path, suffixes: Collection[str], protected: Collection[Path] = ()
) -> list[Job]:
    """One job a file, with stems under `out` that mirror the input tree and overwrite no input or `protected` file.

    Files whose stems clash keep their suffix in the stem (`a.jpg`, `a.png`), and get a number if that is not enough.
    """
    sources: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        found = (
            [path for path in visible_files(given, suffixes) if not _is_our_output(path)] if given.is_dir() else [given]
        )
        if not found:
            raise GlassdepthError(f"{given}: no photos in this folder")
        for path in found:
            name = path.relative_to(given) if given.is_dir() else Path(path.name)
            sources.setdefault(path.parent.resolve() / path.name, (path, name))
    root = out.resolve()
    precious = {_identity(form) for path in (*sources, *protected) for form in (path, path.resolve())}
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
