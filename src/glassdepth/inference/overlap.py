"""Keeps the network busy while other photos are being read and written."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# One reading, one in the network and one writing. Memory stays at that however long the folder is.
_IN_FLIGHT = 3


def overlapped(work: Callable[[T], R], items: Iterable[T]) -> Iterator[tuple[T, Future[R]]]:
    """Each item with the future of its work, in order."""
    pending: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(_IN_FLIGHT) as pool:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) == _IN_FLIGHT:
                yield pending.popleft()
        yield from pending
