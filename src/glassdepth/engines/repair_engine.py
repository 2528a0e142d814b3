"""Runs the repair network. It is small enough for the CPU, wherever the depth model runs."""

from pathlib import Path

import numpy as np

from glassdepth.engines.openvino_cache import CompiledFolder, converted
from glassdepth.engines.openvino_files import REPAIR, stage_file
from glassdepth.files.cache import folder_identity
from glassdepth.network.repair.records import Mended, Sensed


class RepairEngine:
    def __init__(self, weights: Path) -> None:
        self._compiled = CompiledFolder(converted("repair", folder_identity(weights), "convert_repair", [str(weights)]))

    def __call__(self, sensed: Sensed[np.ndarray]) -> Mended[np.ndarray]:
        """Of one frame, without a batch's axis. Several threads may call at once."""
        inputs = [np.ascontiguousarray(values[None], np.float32) for values in sensed.named().values()]
        with self._compiled.request(stage_file(REPAIR)) as request:
            outputs = request.infer(inputs, share_inputs=True)
        return Mended(**{port.any_name: values[0] for port, values in outputs.items()})
