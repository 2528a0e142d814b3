"""Where things that can be rebuilt are kept."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from platformdirs import user_cache_path

from glassdepth.version import VERSION

KINDS = {
    "openvino": "Models compiled for this CPU",
    "features": "Encoder features",
    "predictions": "Outputs that repair learns from",
    "props": "Parsed meshes",
    "hypersim": "Hypersim's tables",
}


def cache_root() -> Path:
    return Path(os.environ.get("GLASSDEPTH_CACHE") or user_cache_path("glassdepth"))


def cache_path(kind: str, *key: object) -> Path:
    """A path, without suffix, that is the same for the same `key` under the same release."""
    return cache_root() / kind / hashlib.sha256(repr((VERSION, key)).encode()).hexdigest()[:24]


def file_identity(path: Path) -> tuple[str, int, int]:
    """Changes whenever the file is replaced, and costs no read of its content."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


def folder_identity(path: Path) -> list[tuple[str, int, int]]:
    """Of a file of weights, or of those in a folder."""
    return [*map(file_identity, sorted(path.glob("*.safetensors")) if path.is_dir() else [path])]


def _entries(kind: str) -> list[Path]:
    """GLASSDEPTH_CACHE may name a folder that holds the user's own files too."""
    ours = re.compile(r"([0-9a-f]{24}|\.partial-[0-9a-f]{12})(\.\w+)?")
    return [path for path in (cache_root() / kind).glob("*") if ours.fullmatch(path.name)]


def cached_bytes(kind: str) -> int:
    return sum(path.stat().st_size for entry in _entries(kind) for path in (entry, *entry.rglob("*")) if path.is_file())


def clear_cache(kind: str) -> None:
    for entry in _entries(kind):
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink()
