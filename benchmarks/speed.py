"""Whole-process times of glassdepth and of a transformers script, alternating in one run. Linux only.

python benchmarks/speed.py [--rounds 3] [--photos 24]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

import glassdepth

HERE = Path(__file__).parent


def timed(command):
    """Seconds and peak gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def race(title, commands, rounds):
    """Ratios are against the first command."""
    runs = [[timed(command) for command in commands.values()] for _ in range(rounds)]
    for index, name in enumerate(commands):
        seconds, gigabytes = (median(run[index][part] for run in runs) for part in (0, 1))
        ratio = median(run[0][0] / run[index][0] for run in runs)
        print(f"{title}, {name}: {seconds:.2f} s, {ratio:.2f}×, {gigabytes:.2f} GB", flush=True)


def write_photos(folder, count, size):
    folder.mkdir()
    example = Image.open(Path(glassdepth.__file__).parent / "examples/bathroom.jpg")
    for index in range(count):
        example.crop((3 * index, 2 * index, *example.size)).resize(size).save(folder / f"{index}.jpg", quality=92)
    return sorted(folder.iterdir())


def main(work, rounds, count):
    small, large = write_photos(work / "small", count, (640, 480)), write_photos(work / "large", count, (4032, 3024))
    timed([HERE / "seeded_model.py", "small", work / "model"])
    predict = ["-m", "glassdepth", "predict", "--device", "cpu", "--out"]
    ours, bundled = [*predict, work / "ours", "--model", work / "model"], [*predict, work / "bundled"]
    for name, command in (("V2 Small layout", ours), ("bundled", bundled)):
        print(f"first run, {name}: {timed([*command, small[0]])[0]:.1f} s", flush=True)
    for photos in (small[:1], small):
        peer = [HERE / "transformers_peer.py", work / "model", work / "peer", *photos]
        race(
            f"{len(photos)} photo(s)",
            {"transformers": peer, "same weights": [*ours, *photos], "bundled": [*bundled, *photos]},
            rounds,
        )
    pairs = (
        [np.load(path).ravel(), np.load(work / "ours" / path.name).ravel()] for path in (work / "peer").glob("*.npy")
    )
    print(f"least correlation with transformers: {min(np.corrcoef(pair)[0, 1] for pair in pairs):.5f}")
    previews = [*bundled, "--format", "preview"]
    race("previews only", {"640×480": [*previews, *small], "4032×3024": [*previews, *large]}, rounds)
    race("--help", {"glassdepth": ["-m", "glassdepth", "--help"]}, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--photos", type=int, default=24)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        main(Path(folder), arguments.rounds, arguments.photos)
