"""Which files in a folder are depth maps, and which of them belongs to a photo."""

import bisect
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from glassdepth.errors import GlassdepthError
from glassdepth.files import exr
from glassdepth.files.images import is_deep_grey, open_image

_COLOUR = {"color", "colour", "rgb", "photo", "photos", "ir", "infra", "infrared", "mono", "gray", "grey"}
_DEPTH = {"depth", "depths", "depthmap", "sensor", "disparity"}
_MASK = {"mask", "masks", "label", "labels", "seg"}
_FILLERS = _COLOUR | _DEPTH | _MASK | {"image", "images", "img", "raw", "aligned", "registered", "to", "map", "d"}
_TIME = re.compile(r"\d{10,}(?:\.\d+)?|\d+\.\d{3,}")
# Half a frame at 15 frames a second.
_SAME_MOMENT_S = 0.034


def _words(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", text.lower())


def _key(name: str) -> tuple[str, ...]:
    """What is left of a name without the words for the kind of file."""
    return tuple(word for word in _words(name) if word not in _FILLERS)


def _moment(name: str) -> tuple[tuple[str, ...], float] | None:
    """The rest of a name that holds a timestamp, and that in seconds. A frame's number is no timestamp."""
    if not (match := _TIME.search(name, name.rfind("/") + 1)):
        return None
    digits = len(match[0].partition(".")[0])
    return _key(name[: match.start()] + " " + name[match.end() :]), float(match[0]) / 10 ** max(0, digits - 10)


def name_below(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def _is_named(path: Path, words: Collection[str]) -> bool:
    return any(word in words for word in _words(path.stem)) or path.parent.name.lower().partition("_")[0] in words


def is_named_as_mask(path: Path) -> bool:
    return _is_named(path, _MASK)


def may_be_depth(path: Path) -> bool:
    """For a folder that is known to hold depth maps beside their photos."""
    return (
        _holds_numbers(path)
        and not is_named_as_mask(path)
        and (_is_named(path, _DEPTH) or not _is_named(path, _COLOUR))
    )


def _holds_numbers(path: Path) -> bool:
    """Whether the file's kind suits depth. Only its header is read."""
    if path.suffix.lower() == ".npy":
        return True
    if path.suffix.lower() == ".exr":
        with suppress(Exception):
            return _is_named(path, _DEPTH) or exr.has_one_channel(path)
    if path.suffix.lower() in {".png", ".tif", ".tiff", ".pgm"}:
        # What is wrong with a file is said by whoever reads it.
        with suppress(Exception), open_image(path) as image:
            return is_deep_grey(image)
    return False


def depth_maps_among(paths: Collection[Path]) -> set[Path]:
    """16-bit grey may be a photo too. It is depth if its name says so, or if it has a namesake that cannot be."""
    deep = set(filter(_holds_numbers, paths))
    photos = {(path.parent, _key(path.stem)) for path in paths if path not in deep and not is_named_as_mask(path)}
    return {path for path in deep if _is_named(path, _DEPTH) or (path.parent, _key(path.stem)) in photos}


class Partners:
    """Finds a photo's file by the same name, by the same name but for words like `depth`, or by the nearest time."""

    def __init__(self, folder: Path, files: Iterable[Path]) -> None:
        self._folder = folder
        self._by_name: dict[object, list[Path]] = {}
        self._times: dict[tuple[str, ...], list[tuple[float, str]]] = {}
        for path in files:
            name = name_below(path, folder)
            for key in (name, _key(name)):
                self._by_name.setdefault(key, []).append(path)
            if moment := _moment(name):
                bisect.insort(self._times.setdefault(moment[0], []), (moment[1], name))

    def _nearest(self, name: str) -> list[Path]:
        if not (moment := _moment(name)) or not (times := self._times.get(moment[0])):
            raise GlassdepthError(f"{self._folder} has no file for {name}")
        after = bisect.bisect(times, (moment[1],))
        gap_s, nearest = min((abs(time - moment[1]), other) for time, other in times[max(0, after - 1) : after + 1])
        if gap_s > _SAME_MOMENT_S:
            raise GlassdepthError(f"{self._folder} has no file for {name}: the nearest is {gap_s:.3f} s away")
        return self._by_name[nearest]

    def of(self, name: str) -> Path:
        """`name` is the photo's path below its folder, without the suffix."""
        paths = self._by_name.get(name) or self._by_name.get(_key(name)) or self._nearest(name)
        if len(paths) > 1:
            names = ", ".join(path.relative_to(self._folder).as_posix() for path in paths)
            raise GlassdepthError(f"{self._folder} has several files for {name} ({names}); keep one")
        return paths[0]
