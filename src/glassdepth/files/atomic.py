"""Writing that a kill or a full disk cannot leave half done."""

import errno
import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_NO_ROOM_BYTES = 2**16


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write, as a file or a folder; it becomes `path` once the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except Exception as error:
        # NumPy, OpenEXR and OpenVINO each report a full disk in words of their own, some of which do not say so.
        if shutil.disk_usage(path.parent).free < _NO_ROOM_BYTES:
            raise OSError(errno.ENOSPC, "the disk is full", str(path)) from error
        raise
    finally:
        if partial.is_dir():
            shutil.rmtree(partial)
        else:
            partial.unlink(missing_ok=True)


def leftovers(folder: Path) -> list[Path]:
    """What killed writes have left in a folder."""
    return list(folder.glob(".partial-" + "[0-9a-f]" * 12 + "*"))


def write_text(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")
