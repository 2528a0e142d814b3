"""Runs a depth network on a CPU, from a cached conversion."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glassdepth.checkpoints.source import ModelSource
from glassdepth.engines.interface import Engine
from glassdepth.engines.openvino_cache import CompiledFolder, converted
from glassdepth.engines.openvino_files import HEAD, TRUNK, float_type, stage_file
from glassdepth.network.spec import Inputs, Outputs


class OpenVinoEngine(Engine):
    """One compilation takes any size, so mixed sizes compile nothing more. Usual sizes may have a faster one."""

    def __init__(self, source: ModelSource, int8: bool) -> None:
        self._preprocessing, self._streams = source.spec.preprocessing, 1
        # Photos of unlike shapes have requests of their own, but must not crowd the cores together.
        self._turns = {streams: threading.Semaphore(streams) for streams in (1, 2)}
        arguments = [str(source.path), source.variant or "", "int8" if int8 else ""]
        self._compiled = CompiledFolder(converted(source.name, (source.identity(), int8), "convert", arguments))
        self.device = f"cpu (OpenVINO, {'int8 and ' if int8 else ''}{float_type(TRUNK)})"

    @contextmanager
    def many_calls(self) -> Iterator[int]:
        """Two photos on half the cores each finish sooner than one after the other on all."""
        before, self._streams = self._streams, 2
        try:
            yield 4
        finally:
            self._streams = before

    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int], zoom: int = 1) -> Outputs[np.ndarray]:
        inputs, compiled = Inputs(self._preprocessing.zoomed(zoom).prepare(pixels, photo_size)[None]), self._compiled
        shape = inputs.pixels.shape[2:] if stage_file(TRUNK, inputs.pixels.shape[2:]) in compiled.files else ()
        with (
            self._turns[streams := self._streams],
            compiled.request(stage_file(HEAD, shape), streams) as head,
            compiled.request(stage_file(TRUNK, shape), streams) as trunk,
        ):
            merged = trunk.infer([*inputs.named().values()], share_inputs=True, share_outputs=True).to_tuple()
            outputs = head.infer(merged, share_inputs=True)
        return Outputs(**{port.any_name: values[0] for port, values in outputs.items()})
