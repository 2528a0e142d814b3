"""Depth from one exposure, the pixel mean and the latent mean of rendered brackets.

python benchmarks/fusion.py RENDERS [COUNT]
"""

import sys
from pathlib import Path

import numpy as np
from exposure import exposed

import glassdepth
from glassdepth.datasets.folder import list_samples
from glassdepth.evaluation.metrics import bootstrap_interval, score
from glassdepth.evaluation.protocol import Protocol

STOPS = (-2, 0, 2)


def main(root, count=12):
    model, results = glassdepth.load(), {}
    # One view of each scene, among those that show some ToM.
    views = {entry.scene: entry for entry in list_samples(Path(root)) if entry.load().tom_mask.mean() > 0.03}
    for entry in list(views.values())[: int(count)]:
        sample = entry.load()
        shots = [exposed(sample, stops) for stops in STOPS]
        inputs = {f"{stops:+d} stops": shot for stops, shot in zip(STOPS, shots, strict=True)}
        for name, source in (inputs | {"pixel mean": np.mean(shots, 0) / 255, "latent mean": shots}).items():
            results.setdefault(name, []).append(
                score(Protocol().compare(sample, model.predict(source).disparity, "disparity"))
            )
    for name, rows in results.items():
        for group, metric in (("all", "abs_rel"), ("tom", "delta_1.05")):
            values, middle = (
                np.array([row[group][metric] for row in table if group in row]) for table in (rows, results["+0 stops"])
            )
            low, high = bootstrap_interval(values - middle)
            change = f"{low:+.3f} to {high:+.3f} against +0 stops"
            print(f"{name}: {group} {metric} {values.mean():.3f}, {change} (n={len(values)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
