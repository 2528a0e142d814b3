"""Runs the network on a CPU from a cached conversion, so that a warm start imports neither torch nor transformers."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from queue import SimpleQueue

import numpy as np
from filelock import FileLock

from glassdepth.errors import GlassdepthError, describe, first_line
from glassdepth.files.cache import cache_path
from glassdepth.model.engine import Outputs
from glassdepth.model.openvino_import import ov
from glassdepth.model.source import ModelSource
from glassdepth.notices import announce

# Where the CPU has it, the trunk runs in bf16, whose 8 bits would band the map if the head did too.
STAGES: dict[str, dict[str, object]] = {"trunk.blob": {}, "head.blob": {"INFERENCE_PRECISION_HINT": "f32"}}


def _converted(source: ModelSource, int8: bool, core: ov.Core) -> Path:
    # Compiled models are kept, and machines of several kinds may share one home folder.
    cpu = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    code = [
        Path(__file__).with_name(name).read_bytes() for name in ("network.py", "adapter.py", "convert.py", "int8.py")
    ]
    folder = cache_path("openvino", source.identity(), int8, cpu, ov.get_version(), code)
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
            command = [sys.executable, "-P", "-m", "glassdepth.model.convert", *arguments]
            child = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            if child.returncode:
                raise GlassdepthError(
                    child.stdout.strip() or f"{source.name}: conversion ended with status {child.returncode}"
                )
    return folder


class OpenVinoEngine:
    """Height and width are left dynamic, so a folder of mixed sizes is compiled once."""

    def __init__(self, source: ModelSource, int8: bool) -> None:
        self._preprocessing, self._core = source.card.preprocessing, ov.Core()
        self._folder = _converted(source, int8, self._core)
        # OpenVINO reads weights from these for as long as it runs, and holds no reference to them.
        self._blobs: list[np.ndarray] = []
        self._streams = 1
        self._idle: dict[int, SimpleQueue[list[ov.InferRequest]]] = {}
        self._loading = threading.Lock()
        floats = self._core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
        self.device = f"cpu (OpenVINO, {'int8 and ' if int8 else ''}{floats})"

    @contextmanager
    def many_calls(self) -> Iterator[int]:
        """Two photos on half the cores each finish sooner than one after the other on all."""
        before, self._streams = self._streams, 2
        try:
            yield 4
        finally:
            self._streams = before

    def _load(self, name: str, settings: dict[str, object]) -> ov.CompiledModel:
        try:
            self._blobs.append(blob := np.memmap(self._folder / name, mode="c"))
            return self._core.import_model(ov.Tensor(blob, shared_memory=True), "CPU", settings)
        except (RuntimeError, ValueError, FileNotFoundError) as error:
            raise GlassdepthError(f"{self._folder}: damaged cache ({first_line(error)}); delete this folder") from error

    def _requests(self, streams: int) -> SimpleQueue[list[ov.InferRequest]]:
        with self._loading:
            if streams not in self._idle:
                stages = [self._load(name, {"NUM_STREAMS": streams, **more}) for name, more in STAGES.items()]
                self._idle[streams] = SimpleQueue()
                for _ in range(streams):
                    self._idle[streams].put([stage.create_infer_request() for stage in stages])
            return self._idle[streams]

    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        batch, idle = self._preprocessing.prepare(pixels, photo_size)[None], self._requests(self._streams)
        trunk, head = requests = idle.get()
        try:
            merged = trunk.infer(batch, share_inputs=True, share_outputs=True)[0]
            values, *logits = head.infer(merged, share_inputs=True).to_tuple()
        finally:
            idle.put(requests)
        return values[0], logits[0][0] if logits else None
