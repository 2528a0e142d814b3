"""The mark by which a file can be told for ours, wherever it has been moved."""

from pathlib import Path

SIGNATURE = "written by glassdepth"
_REACH_BYTES = 4096


def is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(_REACH_BYTES)
        # A video's tags come after its frames.
        file.seek(max(0, path.stat().st_size - _REACH_BYTES))
        return SIGNATURE.encode() in head + file.read()
