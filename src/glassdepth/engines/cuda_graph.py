"""CUDA graphs. A GPU often waits on Python between kernels; a graph launches them all at once."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor

from glassdepth.network.spec import Inputs, Outputs

Work = Callable[[Inputs[Tensor]], Outputs[Tensor]]

# Recording and compiling both wait for the whole device, which would spoil another thread's recording.
_recording = threading.Lock()


class Graphs:
    """Graphs by their input's shape. They share their memory, so each call overwrites what the last one returned."""

    def __init__(self, device: torch.device) -> None:
        # A pool's blocks are reused only by graphs that were captured on the same stream.
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream(device)
        self._recorded: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Inputs[Tensor], Outputs[Tensor]]] = {}

    def __len__(self) -> int:
        return len(self._recorded)

    def __contains__(self, shape: torch.Size) -> bool:
        return shape in self._recorded

    def record(self, work: Work, example: Inputs[Tensor]) -> None:
        graph, fixed = torch.cuda.CUDAGraph(), example.map(torch.clone)
        with _recording:
            # Libraries set up handles, choose kernels and compile on a first pass, which cannot be recorded.
            work(fixed)
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                outputs = work(fixed)
        self._recorded[example.pixels.shape] = graph, fixed, outputs

    def __call__(self, inputs: Inputs[Tensor]) -> Outputs[Tensor]:
        graph, fixed, outputs = self._recorded[inputs.pixels.shape]
        for name, values in inputs.named().items():
            getattr(fixed, name).copy_(values)
        graph.replay()
        return outputs
