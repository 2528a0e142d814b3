"""Runs the network on a CPU from a cached conversion, so that a warm start imports neither torch nor transformers."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
from filelock import FileLock

from glassdepth.errors import GlassdepthError, describe, first_line
from glassdepth.files.cache import cache_path
from glassdepth.model.engine import Outputs
from glassdepth.model.openvino_import import ov
from glassdepth.model.source import ModelSource
from glassdepth.notices import announce


def _converted(source: ModelSource, int8: bool) -> Path:
    code = [
        Path(__file__).with_name(name).read_bytes() for name in ("network.py", "adapter.py", "convert.py", "int8.py")
    ]
    folder = cache_path("openvino", source.identity(), int8, ov.get_version(), code)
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

    calls_at_once = 3

    def __init__(self, source: ModelSource, int8: bool) -> None:
        self._preprocessing = source.card.preprocessing
        folder, core = _converted(source, int8), ov.Core()
        try:
            trunk = core.compile_model(folder / "trunk.xml", "CPU")
            # Where the CPU has it, the trunk runs in bf16, whose 8 bits would band the map if the head did too.
            head = core.compile_model(folder / "head.xml", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
        except RuntimeError as error:
            raise GlassdepthError(f"{folder}: damaged cache ({first_line(error)}); delete this folder") from error
        self._trunk, self._head = trunk.create_infer_request(), head.create_infer_request()
        self._lock = threading.Lock()
        floats = trunk.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self.device = f"cpu (OpenVINO, {'int8 and ' if int8 else ''}{floats})"

    def __call__(self, pixels: np.ndarray, photo_size: tuple[int, int]) -> Outputs:
        batch = self._preprocessing.prepare(pixels, photo_size)[None]
        with self._lock:
            merged = self._trunk.infer(batch, share_inputs=True, share_outputs=True)[0]
            values, *logits = self._head.infer(merged, share_inputs=True).to_tuple()
        return values[0], logits[0][0] if logits else None
