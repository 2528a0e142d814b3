"""Compiles the repair network for OpenVINO. `repair_engine` runs this as a program: FOLDER WEIGHTS."""

import sys
from pathlib import Path

from glassdepth.checkpoints.repair_weights import load_repair_core
from glassdepth.engines.openvino_compiling import as_conversion_program, compile_to, traced
from glassdepth.engines.openvino_files import REPAIR, stage_file
from glassdepth.network.repair.mender import Mender, example_inputs

if __name__ == "__main__":
    with as_conversion_program() as folder:
        mender = Mender(load_repair_core(Path(sys.argv[2]))).eval()
        compile_to(folder / stage_file(REPAIR), traced(mender, mender, example_inputs()))
