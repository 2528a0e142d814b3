"""The one exception for faults that the user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class GlassdepthError(Exception):
    """Bad input or a missing prerequisite. The message is one line and names the cause."""


def first_line(error: BaseException) -> str:
    """The gist of a library's exception, short enough for a one-line message."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__


def check_version(found: object, supported: int, source: object) -> None:
    """Refuse stored data that this release cannot promise to read whole."""
    if not isinstance(found, int):
        raise GlassdepthError(f"{source}: no format version, so glassdepth did not write it")
    if found > supported:
        raise GlassdepthError(
            f"{source}: format version {found} is newer than this release reads ({supported}); upgrade glassdepth"
        )


def describe(error: BaseException) -> str:
    """One line on a failure of the operating system or of a decoder."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return first_line(error)


@contextmanager
def naming_errors(source: object) -> Iterator[None]:
    """Report any failure to read `source` as one line that starts with its name.

    Decoders raise nearly every type of exception on damaged input, so none is singled out.
    """
    try:
        yield
    except Exception as error:
        raise GlassdepthError(f"{source}: {describe(error).removeprefix(f'{source}: ')}") from error
