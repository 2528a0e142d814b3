"""Keeps the network busy while other photos are being read and written."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor


def _done_here[T, R](work: Callable[[T], R], item: T) -> Future[R]:
    future: Future[R] = Future()
    try:
        future.set_result(work(item))
    except Exception as error:
        future.set_exception(error)
    return future


def overlapped[T, R](work: Callable[[T], R], items: Iterable[T], at_once: int = 3) -> Iterator[tuple[T, Future[R]]]:
    """Each item with the future of its work, in order. Memory stays at `at_once` items however many there are.

    Three is one reading, one in the network and one writing. One runs in the caller's thread, where Ctrl+C stops it.
    """
    pending: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(at_once) as pool:
        for item in items:
            pending.append((item, pool.submit(work, item) if at_once > 1 else _done_here(work, item)))
            if len(pending) == at_once:
                yield pending.popleft()
        yield from pending
