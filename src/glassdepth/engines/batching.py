"""Gathers the calls of several threads into batches, without ever waiting for one to fill."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from operator import itemgetter

import torch
from torch import Tensor

from glassdepth.network.spec import Inputs, Outputs

Answer = Future[Outputs[Tensor]]
Calls = dict[Answer, Inputs[Tensor]]


class Batcher:
    """Whoever finds the device free runs the inputs that queued up meanwhile, a shape at a time."""

    def __init__(self, run: Callable[[Inputs[Tensor]], Outputs[Tensor]], largest: int) -> None:
        self._run, self._largest = run, largest
        self._waiting: Calls = {}
        self._busy = False
        self._changed = threading.Condition()

    def __call__(self, inputs: Inputs[Tensor]) -> Outputs[Tensor]:
        own: Answer = Future()
        with self._changed:
            self._waiting[own] = inputs
        while calls := self._next_turn(own):
            self._answer(calls)
        return own.result()

    def _next_turn(self, own: Answer) -> Calls:
        """The oldest call and its like, once the device is free. None of them, as soon as `own` is answered."""
        with self._changed:
            self._changed.wait_for(lambda: own.done() or not self._busy)
            if own.done():
                return {}
            self._busy, oldest = True, next(iter(self._waiting.values()))
            alike = [future for future, inputs in self._waiting.items() if inputs.pixels.shape == oldest.pixels.shape]
            # Powers of two keep the shapes few, and each shape needs a graph of its own.
            count = 1 << (min(len(alike), self._largest).bit_length() - 1)
            return {future: self._waiting.pop(future) for future in alike[:count]}

    def _answer(self, calls: Calls) -> None:
        try:
            rows = [inputs.named() for inputs in calls.values()]
            outputs = self._run(Inputs(**{name: torch.stack([row[name] for row in rows]) for name in rows[0]}))
            for index, future in enumerate(calls):
                future.set_result(outputs.map(itemgetter(index)))
        except BaseException as error:
            for future in calls:
                if not future.done():
                    future.set_exception(error)
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
