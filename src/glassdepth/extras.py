"""Turns a missing optional package into the command that installs it."""

from collections.abc import Iterator
from contextlib import contextmanager

from glassdepth.errors import GlassdepthError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of a feature whose packages come with `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        # The packages are named one by one, since `glassdepth[extra]` would be looked for on PyPI.
        wanted = [
            line.split(";")[0].strip() for line in requires("glassdepth") or [] if extra in line.partition(";")[2]
        ]
        command = "pip install " + " ".join(f'"{package}"' for package in wanted)
        raise GlassdepthError(f"{error.name} is missing; it comes with the '{extra}' extra: {command}") from error
