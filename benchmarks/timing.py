"""Times whole Python processes. Linux only."""

import os
import subprocess
import sys
import time
from statistics import median


def timed(command):
    """Seconds and peak gigabytes."""
    start = time.perf_counter()
    # A child's peak includes what it shared with its parent before it started, so callers keep torch unimported.
    process = subprocess.Popen(
        [sys.executable, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def race(title, commands, rounds):
    """The commands alternate. Ratios are against the first."""
    runs = [[timed(command) for command in commands.values()] for _ in range(rounds)]
    for index, name in enumerate(commands):
        seconds, gigabytes = (median(run[index][part] for run in runs) for part in (0, 1))
        ratio = median(run[0][0] / run[index][0] for run in runs)
        print(f"{title}, {name}: {seconds:.2f} s, {ratio:.2f}×, {gigabytes:.2f} GB", flush=True)
