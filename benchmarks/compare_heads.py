"""Scores several heads that share one frozen encoder, which then runs once a photo instead of once a head.

python benchmarks/compare_heads.py --data ROOMS MIRRORS --runs FIRST SECOND [--stops -3 0 3] [--limit 30]

Brackets hold 95% intervals: of the mean for the first run, and of the change from it for the others.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from glassdepth.datasets.folder import list_samples
from glassdepth.evaluation.metrics import bootstrap_interval, score
from glassdepth.evaluation.protocol import Protocol
from glassdepth.files.atomic import atomic_path
from glassdepth.files.cache import cache_path
from glassdepth.checkpoints.loading import load_network, save_tensors
from glassdepth.checkpoints.source import resolve

SHOWN = [("all", "abs_rel"), ("tom", "delta_1.05"), ("tom", "relief"), ("mask", "iou"), ("mask", "marked_share")]


def exposed(sample, stops):
    """The photo with its linear light scaled, and clipped as a camera would."""
    return np.rint(((sample.photo() / 255) ** 2.2 * 2.0**stops).clip(0, 1) ** (1 / 2.2) * 255).astype(np.uint8)


def features(network, pixels):
    taps = list(network.depth.backbone.config.out_indices)
    path = cache_path("photo-features", network.card.encoder, taps, pixels.tobytes()).with_suffix(".safetensors")
    if not path.exists():
        with atomic_path(path) as partial:
            save_tensors({"features": torch.stack(network.encode(torch.from_numpy(pixels)[None])).half()}, partial)
    return load_file(path)["features"].float()


def figures(rows, reference):
    for group, name in SHOWN:
        values, baseline = (
            [row[group][name] for row in table if name in row.get(group, {})] for table in (rows, reference or [])
        )
        if values and len(baseline) in (0, len(values)):
            low, high = bootstrap_interval(np.subtract(values, baseline or 0))
            yield f"{group}/{name} {np.mean(values):.3f} ({low:+.3f} to {high:+.3f})"


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, nargs="+", required=True)
    parser.add_argument("--runs", nargs="+", required=True)
    parser.add_argument("--stops", type=float, nargs="+", default=[0])
    parser.add_argument("--limit", type=int)
    arguments = parser.parse_args()
    networks = {run: load_network(resolve(run)) for run in arguments.runs}
    first = networks[arguments.runs[0]]
    steps = first.card.preprocessing
    for root, stops in ((root, stops) for root in arguments.data for stops in arguments.stops):
        rows = {run: [] for run in networks}
        for entry in list_samples(root)[: arguments.limit]:
            sample = entry.load()
            size = sample.depth_m.shape[::-1]
            pixels = steps.prepare(exposed(sample, stops), size)
            encoded = features(first, pixels)
            for run, network in networks.items():
                disparity, logits = (
                    maps[0] for maps in network.read_out(network.merge(encoded, torch.from_numpy(pixels)[None]))
                )
                restored = steps.restore(disparity.numpy(), size)
                rows[run].append(score(Protocol().compare(sample, restored, "disparity", logits.sigmoid().numpy())))
        for run, scores in rows.items():
            shown = figures(scores, None if run == arguments.runs[0] else rows[arguments.runs[0]])
            print(f"{root.name} {stops:+g} stops, {run}: {', '.join(shown)}", flush=True)


if __name__ == "__main__":
    main()
