"""The record of what was written, from which input and settings.

It keeps users' files from being replaced, old results from lying among new ones, and a job from being done twice.
Each name that results are written under has one file in a hidden folder beside them.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from glassdepth.errors import GlassdepthError, check_version, naming_errors
from glassdepth.files.atomic import write_json
from glassdepth.files.digests import content_digest
from glassdepth.files.signature import is_signed
from glassdepth.version import VERSION

FORMAT_VERSION = 1
FOLDER = ".glassdepth"


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="backslashreplace")).hexdigest()[:16]


class Results:
    """The files whose names begin with `stem`.

    `basis` is what they follow from, with None for what the user left unsaid. An earlier result stays only if nothing
    in its basis is contradicted. `request` tells apart jobs that have one basis and write different files.
    """

    def __init__(
        self, stem: Path, overwrite: bool = False, basis: Mapping[str, object] = {}, request: object = None
    ) -> None:
        self._stem, self._folder, self._overwrite = stem, stem.parent, overwrite
        self._path = self._folder / FOLDER / f"{stem.name}.json"
        self._basis = {name: _digest(value) for name, value in basis.items() if value is not None}
        self._job = _digest((VERSION, self._basis, request))
        self._stored: dict[str, Any] = {"job": None, "wrote": [], "files": {}, "replaced": {}}
        if self._path.exists():
            with naming_errors(self._path):
                self._stored |= json.loads(self._path.read_bytes())
                check_version(self._stored.get("version"), FORMAT_VERSION, self._path)

    def _entry(self, name: str) -> dict[str, Any] | None:
        """The record's entry for a file that is still as we wrote it."""
        path = self._folder / name
        entries = [group[name] for group in (self._stored["files"], self._stored["replaced"]) if name in group]
        if not (entries and path.is_file()) or ".." in Path(name).parts or not name.startswith(self._stem.name):
            return None
        found = content_digest(path)
        return next((entry for entry in entries if entry["content"] == found), None)

    def wrote(self, name: str) -> bool:
        """A picture that a user has edited may still carry our mark, so the record's word comes first."""
        if name in self._stored["files"] or name in self._stored["replaced"]:
            return self._entry(name) is not None
        return (self._folder / name).is_file() and is_signed(self._folder / name)

    def are_done(self) -> bool:
        """Whether this very job was the last, and all that it wrote is still there."""
        stored = self._stored
        if self._overwrite or stored["job"] != self._job:
            return False
        is_whole = all(self._entry(name) is stored["files"][name] for name in stored["wrote"])
        return is_whole and not any(self._entry(name) for name in stored["replaced"].keys() - stored["files"].keys())

    def check_free(self, names: Iterable[str]) -> None:
        for name in names:
            path = self._folder / name
            # Programs make an empty file to reserve a name.
            is_empty = path.is_file() and not path.stat().st_size
            if os.path.lexists(path) and not (self._overwrite or is_empty or self.wrote(name)):
                raise GlassdepthError(
                    f"{path} is there already, and is not as glassdepth wrote it; write elsewhere, or pass --overwrite"
                )

    @contextmanager
    def writing(self, unaffected: Mapping[str, Collection[str]] = {}) -> Iterator[Path]:
        """Yield a stem in a hidden folder to write under. The files take their places once the block ends well.

        `unaffected` gives, for parts of the basis, the endings of the files that do not depend on them.
        """
        stage = self._path.with_suffix(".new")
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir(parents=True)
        try:
            yield stage / self._stem.name
            self._commit(stage, unaffected)
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _commit(self, stage: Path, unaffected: Mapping[str, Collection[str]]) -> None:
        new = {}
        for path in sorted(path for path in stage.rglob("*") if path.is_file()):
            basis = {
                key: value for key, value in self._basis.items() if not path.name.endswith((*unaffected.get(key, ()),))
            }
            new[path.relative_to(stage).as_posix()] = {"content": content_digest(path), "basis": basis}
        self.check_free(new)
        known = self._stored["files"] | self._stored["replaced"]
        earlier = {name: entry for name in known if (entry := self._entry(name))}
        kept = {
            name: entry
            for name, entry in earlier.items()
            if name not in new and all(self._basis.get(key, value) == value for key, value in entry["basis"].items())
        }
        replaced = {name: entry for name, entry in earlier.items() if name not in kept}
        # The record goes first and knows both sets of files, so that a kill leaves none that it does not know.
        record = {"version": FORMAT_VERSION, "job": self._job, "wrote": list(new), "files": kept | new}
        write_json(self._path, record | {"replaced": replaced})
        for name in replaced.keys() - new.keys():
            (self._folder / name).unlink()
            if "/" in name:
                with suppress(OSError):
                    (self._folder / name).parent.rmdir()
        for name in new:
            (self._folder / name).parent.mkdir(exist_ok=True)
            (stage / name).replace(self._folder / name)


def own_file(path: Path, overwrite: bool) -> Results:
    """For a result that is one file. It is refused now, before the work, if the name is taken."""
    results = Results(path, overwrite)
    results.check_free([path.name])
    return results
