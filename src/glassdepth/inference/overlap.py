"""Keeps the network busy while other photos are being read and written."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def overlapped(work: Callable[[T], R], items: Iterable[T], at_once: int = 3) -> Iterator[tuple[T, Future[R]]]:
    """Each item with the future of its work, in order. Memory stays at `at_once` items however many there are.

    Three is one reading, one in the network and one writing.
    """
    pending: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(at_once) as pool:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) == at_once:
                yield pending.popleft()
        yield from pending
