"""Telling whether a file's content has changed, wherever it has been copied to."""

import hashlib
import zipfile
from pathlib import Path

from glassdepth.errors import naming_errors


def content_digest(path: Path) -> str:
    """Prepared frames run to hundreds of gigabytes, so the checksums in their zip index stand in for them."""
    with naming_errors(path), path.open("rb") as file:
        if path.suffix != ".npz":
            return hashlib.file_digest(file, "sha256").hexdigest()[:32]
        return "".join(f"{member.CRC:08x}" for member in zipfile.ZipFile(file).infolist())
