"""Gathers the calls of several threads into batches, without ever waiting for one to fill."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import torch
from torch import Tensor


class Batcher:
    """Whoever finds the device free runs the inputs that queued up meanwhile, a shape at a time."""

    def __init__(self, run: Callable[[Tensor], Sequence[Tensor]], largest: int) -> None:
        self._run, self._largest = run, largest
        self._waiting: deque[tuple[Tensor, Future[list[Tensor]]]] = deque()
        self._device_free = threading.Lock()

    def __call__(self, values: Tensor) -> list[Tensor]:
        own: Future[list[Tensor]] = Future()
        self._waiting.append((values, own))
        with self._device_free:
            while not own.done():
                self._run_oldest()
        return own.result()

    def _run_oldest(self) -> None:
        queued = [self._waiting.popleft() for _ in range(len(self._waiting))]
        alike = [(values, future) for values, future in queued if values.shape == queued[0][0].shape]
        # Powers of two keep the shapes few, and each shape needs a graph of its own.
        inputs, futures = zip(*alike[: 1 << (min(len(alike), self._largest).bit_length() - 1)], strict=True)
        self._waiting.extendleft(call for call in reversed(queued) if call[1] not in futures)
        try:
            outputs = self._run(torch.stack(inputs))
        except BaseException as error:
            for future in futures:
                future.set_exception(error)
        else:
            for index, future in enumerate(futures):
                future.set_result([output[index] for output in outputs])
