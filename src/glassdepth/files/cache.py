"""Where things that can be rebuilt are kept."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_path(kind: str, *key: object) -> Path:
    """A path, without suffix, that is the same for the same `key`."""
    root = Path(os.environ.get("GLASSDEPTH_CACHE") or user_cache_path("glassdepth"))
    return root / kind / hashlib.sha256(repr(key).encode()).hexdigest()[:24]


def file_identity(path: Path) -> tuple[str, int, int]:
    """Changes whenever the file is replaced, and costs no read of its content."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns
