"""Networks that were compiled for this CPU and kept, so that a warm start imports neither torch nor transformers."""

import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from queue import SimpleQueue

import numpy as np
from filelock import FileLock

from glassdepth.engines.openvino_files import float_type
from glassdepth.engines.openvino_import import core, ov
from glassdepth.errors import GlassdepthError, describe, first_line
from glassdepth.files.cache import cache_path
from glassdepth.notices import announce

# Every trunk and head, for one number of streams. Both numbers at once would pass 2 GB.
_MAX_LOADED = 6


def converted(name: str, identity: object, program: str, arguments: Sequence[str]) -> Path:
    """The folder that this package's `program` fills, given it and `arguments`. It is run if the folder is missing."""
    # Machines of several kinds may share one home folder.
    cpu = [core.get_property("CPU", key) for key in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    folder = cache_path("openvino", identity, cpu, ov.get_version())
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
            announce(f"Preparing {name} for this CPU (once, about a minute)")
            # A process of its own gives torch's memory back, and has no telemetry even if the caller's OpenVINO has.
            command = [sys.executable, "-P", "-m", f"glassdepth.engines.{program}", str(folder), *arguments]
            child = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
            if child.returncode:
                raise GlassdepthError(
                    child.stdout.strip() or f"{name}: conversion ended with status {child.returncode}"
                )
    return folder


class CompiledFolder:
    """Loads each file when it is first asked for. Several threads may ask at once."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.files = folder, {path.name for path in folder.iterdir()}
        # OpenVINO reads weights from these for as long as it runs, and holds no reference to them.
        self.blobs: dict[str, np.ndarray] = {}
        self._idle = lru_cache(_MAX_LOADED)(self._load)
        self._loading = threading.Lock()

    def _load(self, file: str, streams: int) -> SimpleQueue[ov.InferRequest]:
        try:
            blob = self.blobs.setdefault(file, np.memmap(self._folder / file, mode="c"))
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
    def request(self, file: str, streams: int = 1) -> Iterator[ov.InferRequest]:
        """One of so many, waiting until it is free."""
        with self._loading:
            idle = self._idle(file, streams)
        request = idle.get()
        try:
            yield request
        finally:
            idle.put(request)
