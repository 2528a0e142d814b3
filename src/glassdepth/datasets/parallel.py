"""Spreads the preparation of scenes over processes."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor


def _end_with_parent() -> None:
    """A pool's workers would otherwise outlive a killed parent for ever."""

    def watch() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def map_in_processes[T, R](work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    if min(workers, len(items)) <= 1:
        yield from map(work, items)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        yield from pool.map(work, items)
