"""Runs a depth network on a CPU, from a cached conversion."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glassdepth.checkpoints.source import ModelSource
from glassdepth.engines.interface import Engine
from glassdepth.engines.openvino_cache import CompiledFolder, converted
from glassdepth.engines.openvino_files import HEAD, float_type, trunk_file
from glassdepth.network.spec import Inputs, Outputs


class OpenVinoEngine(Engine):
    """One trunk takes any size, so a folder of mixed sizes compiles nothing. Usual sizes may have a faster one."""

    def __init__(self, source: ModelSource, int8: bool) -> None:
        self._preprocessing, self._streams = source.spec.preprocessing, 1
        arguments = [str(source.path), source.variant or "", "int8" if int8 else ""]
        self._compiled = CompiledFolder(converted(source.name, (source.identity(), int8), "convert", arguments))
        self.device = f"cpu (OpenVINO, {'int8 and ' if int8 else ''}{float_type(trunk_file())})"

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
        fixed = trunk_file(inputs.pixels.shape[2:])
        file = fixed if fixed in compiled.files else trunk_file()
        # A photo holds a head's request throughout, so no more photos than streams are in the trunks together.
        with compiled.request(HEAD, self._streams) as head, compiled.request(file, self._streams) as trunk:
            merged = trunk.infer([*inputs.named().values()], share_inputs=True, share_outputs=True).to_tuple()
            outputs = head.infer(merged, share_inputs=True)
        return Outputs(**{port.any_name: values[0] for port, values in outputs.items()})
