"""CUDA graphs. A GPU often waits on Python between kernels; a graph launches them all at once."""

import threading
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

R = TypeVar("R")
Inputs = Mapping[Any, Tensor]

# Recording and compiling both wait for the whole device, which would spoil another thread's recording.
_recording = threading.Lock()


class Recording(Generic[R]):
    """Repeats `work` on inputs of the example's shapes. Each call overwrites the tensors that the last one returned.

    Recordings that share a `pool` of memory overwrite each other's results too.
    """

    def __init__(self, work: Callable[[Inputs], R], example: Inputs, pool: Any = None) -> None:
        self._inputs = {name: values.clone() for name, values in example.items()}
        self._graph = torch.cuda.CUDAGraph()
        with _recording:
            # Libraries set up handles, choose kernels and compile on a first pass, which cannot be recorded.
            work(self._inputs)
            with torch.cuda.graph(self._graph, pool, torch.cuda.Stream(), capture_error_mode="thread_local"):
                self._result = work(self._inputs)

    def __call__(self, inputs: Inputs) -> R:
        for name, values in inputs.items():
            self._inputs[name].copy_(values)
        self._graph.replay()
        return self._result
