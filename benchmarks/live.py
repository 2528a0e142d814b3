"""Warm single 640×480 frames through Python, against Depth Anything V2 Small's layout in OpenVINO.

python benchmarks/live.py [--rounds 20] [--also Intel/dpt-large]

The peer has seeded weights, its own input size and a fixed shape, and runs in bf16 where the CPU has that. All take
turns in one process, and give a map of the frame's size. A turn is two frames that differ, and the second is timed.
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import inputs
import numpy as np
from PIL import Image
from speed import HERE, exported
from timing import timed

import glassdepth
from glassdepth.engines.openvino_import import core

SIZE, PEER_SIZE = (640, 480), (686, 518)


def peer(work):
    timed([HERE / "seeded_model.py", "small", work / "model"])
    _, xml = exported(work / "peer", "{}x{}".format(*PEER_SIZE), "--model", work / "model")
    request = core.compile_model(xml, "CPU").create_infer_request()

    def predict(frame):
        pixels = cv2.resize(frame, PEER_SIZE, interpolation=cv2.INTER_CUBIC).transpose(2, 0, 1)[None] / np.float32(255)
        return cv2.resize(request.infer(pixels)[0][0], SIZE)

    return predict


def ours(name, sensor):
    model = glassdepth.load(name, device="cpu")
    stream = glassdepth.RepairStream(model)
    return {
        f"{name}, depth and mask": lambda frame: (result := model.predict(frame)).depth_m + result.tom_mask,
        f"{name}, repair": lambda frame: model.repair(frame, sensor).depth_m,
        f"{name}, stream": lambda frame: stream(frame, sensor).depth_m,
    }


def milliseconds(work, before, frame):
    # Another library's idle threads spin for a moment after its turn, and its weights have filled the CPU's caches.
    time.sleep(0.05)
    work(before)
    start = time.perf_counter()
    work(frame)
    return 1000 * (time.perf_counter() - start)


def main(rounds, others):
    with TemporaryDirectory() as folder:
        work = Path(folder)
        photos = inputs.write_photos(work / "photos", 1, SIZE)
        sensor = np.asarray(Image.open(next(inputs.write_sensor_maps(work / "depth", photos).iterdir())))
        runners = {"peer": peer(work), **ours("glassdepth-small", sensor), **ours("glassdepth-base", sensor)}
        for name in others:
            runners[name] = lambda frame, model=glassdepth.load(name, device="cpu"): model.predict(frame).disparity  # noqa: B008
        photo, rng = np.asarray(Image.open(photos[0])), np.random.default_rng(0)
        frames = [(photo + rng.normal(0, 2, photo.shape)).clip(0, 255).astype(np.uint8) for _ in range(2 + rounds)]
        times = np.array([[milliseconds(run, *pair) for run in runners.values()] for pair in pairwise(frames)])[1:]
    for name, own in zip(runners, times.T, strict=True):
        print(f"{name}: {np.median(own):.0f} ms, {np.median(times[:, 0] / own):.2f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--also", nargs="*", default=[], help="more models to time")
    arguments = parser.parse_args()
    main(arguments.rounds, arguments.also)
