"""What the library tells its user unasked: progress, and that it is downloading, preparing or shrinking something."""

import logging
import sys
from collections.abc import Iterable


def announce(message: str) -> None:
    """Logged as a warning, since that is the lowest level that Python prints when logging is not set up."""
    logging.getLogger("glassdepth").warning(message)


def track[T](items: Iterable[T], description: str, total: int | None, shown: bool = True) -> Iterable[T]:
    """Draw a progress bar, if standard error is a terminal."""
    if not (shown and sys.stderr.isatty()):
        return items
    from rich import console, progress

    return progress.track(items, description, total, console=console.Console(stderr=True), transient=True)
