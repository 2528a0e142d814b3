"""Runs the network on a CPU from a cached conversion, so that a warm start imports neither torch nor transformers."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from queue import SimpleQueue

import numpy as np
from filelock import FileLock

from glassdepth.checkpoints.source import ModelSource
from glassdepth.engines.interface import Engine
from glassdepth.engines.openvino_files import HEAD, float_type, trunk_file
from glassdepth.engines.openvino_import import core, ov
from glassdepth.errors import GlassdepthError, describe, first_line
from glassdepth.files.cache import cache_path
from glassdepth.network.spec import Inputs, Outputs
from glassdepth.notices import announce

# The head and every trunk, for one number of streams. Both numbers at once would pass 2 GB.
_MAX_LOADED = 4


def _converted(source: ModelSource, int8: bool) -> Path:
    # Compiled models are kept, and machines of several kinds may share one home folder.
    cpu = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    folder = cache_path("openvino", source.identity(), int8, cpu, ov.get_version())
    if folder.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.with_suffix(".lock")).acquire()
    except OSError as error:
        raise GlassdepthError(
            f"cannot write the cache ({describe(error)}); name another folder in GLASSDEPTH_CACHE"
        ) from error
    with lock:
        if not folder.exists():
            announce(f"Preparing {source.name} for this CPU (once, about a minute)")
            # A process of its own gives torch's memory back, and has no telemetry even if the caller's OpenVINO has.
            arguments = [str(source.path), str(folder), source.variant or "", "int8" if int8 else ""]
            command = [sys.executable, "-P", "-m", "glassdepth.engines.convert", *arguments]
            child = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            if child.returncode:
                raise GlassdepthError(
                    child.stdout.strip() or f"{source.name}: conversion ended with status {child.returncode}"
                )
    return folder


class OpenVinoEngine(Engine):
    """One trunk takes any size, so a folder of mixed sizes compiles nothing. Usual sizes may have a faster one."""

    def __init__(self, source: ModelSource, int8: bool) -> None:
        self._preprocessing = source.spec.preprocessing
        self._folder = _converted(source, int8)
        self._files = {path.name for path in self._folder.iterdir()}
        # OpenVINO reads weights from these for as long as it runs, and holds no reference to them.
        self._blobs: dict[str, np.ndarray] = {}
        self._streams = 1
        self._idle = lru_cache(_MAX_LOADED)(self._load)
        self._loading = threading.Lock()
        floats = float_type(trunk_file())
        self.device = f"cpu (OpenVINO, {'int8 and ' if int8 else ''}{floats})"

    @contextmanager
    def many_calls(self) -> Iterator[int]:
        """Two photos on half the cores each finish sooner than one after the other on all."""
        before, self._streams = self._streams, 2
        try:
            yield 4
        finally:
            self._streams = before

    def _load(self, file: str, streams: int) -> SimpleQueue[ov.InferRequest]:
        try:
            blob = self._blobs.setdefault(file, np.memmap(self._folder / file, mode="c"))
            # Each model would pin its first stream to the same core, and two photos of unlike shapes would share it.
            settings: dict[str, object] = {"NUM_STREAMS": streams, "ENABLE_CPU_PINNING": False}
            settings["INFERENCE_PRECISION_HINT"] = float_type(file)
            model = core.import_model(ov.Tensor(blob, shared_memory=True), "CPU", settings)
        except (RuntimeError, ValueError, FileNotFoundError) as error:
            raise GlassdepthError(f"{self._folder}: damaged cache ({first_line(error)}); delete this folder") from error
        idle: SimpleQueue[ov.InferRequest] = SimpleQueue()
        for _ in range(streams):
            idle.put(model.create_infer_request())
        return idle

    @contextmanager
    def _request(self, file: str) -> Iterator[ov.InferRequest]:
        with self._loading:
            idle = self._idle(file, self._streams)
        request = idle.get()
        try:
            yield request
        finally:
            idle.put(request)

    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs[np.ndarray]:
        inputs = Inputs(self._preprocessing.prepare(pixels, photo_size)[None])
        fixed = trunk_file(inputs.pixels.shape[2:])
        # A photo holds a head's request throughout, so no more photos than streams are in the trunks together.
        with self._request(HEAD) as head, self._request(fixed if fixed in self._files else trunk_file()) as trunk:
            merged = trunk.infer([*inputs.named().values()], share_inputs=True, share_outputs=True).to_tuple()
            outputs = head.infer(merged, share_inputs=True)
        return Outputs(**{port.any_name: values[0] for port, values in outputs.items()})
