"""The bundled model on a set's photos when they are exposed anew, and when they are cut to portraits of their mirror.

python benchmarks/robustness.py SET
"""

import sys
from pathlib import Path

import numpy as np
from exposure import exposed

import glassdepth
from glassdepth.datasets.folder import list_samples
from glassdepth.datasets.sample import Sample
from glassdepth.evaluation.metrics import intervals, mean_scores, score
from glassdepth.evaluation.protocol import Protocol


def portrait(sample):
    """A 3:4 crop around the mirror, if that then fills 5–50% of it."""
    height, width = sample.depth_m.shape
    across = height * 3 // 4
    left = int(np.clip(np.median(np.nonzero(sample.tom_mask)[1]) - across / 2, 0, width - across))
    cut = Sample(
        *(values[:, left : left + across].copy() for values in (sample.photo(), sample.depth_m, sample.tom_mask))
    )
    return cut if 0.05 <= cut.tom_mask.mean() <= 0.5 else None


def figures(rows):
    for group, name in (("all", "abs_rel"), ("tom", "delta_1.05"), ("mask", "iou")):
        low, high = intervals(rows)[group][name]
        yield f"{group}/{name} {mean_scores(rows)[group][name]:.3f} ({low:.3f}–{high:.3f})"


def main(root):
    model, samples = glassdepth.load(), [entry.load() for entry in list_samples(Path(root))]

    def scores(chosen, stops):
        outcomes = model.overlapped(lambda sample: model.predict(exposed(sample, stops)), chosen)
        results = ((sample, outcome.result()) for sample, outcome in outcomes)
        return [score(Protocol().compare(sample, got.disparity, "disparity", got.tom_mask)) for sample, got in results]

    portraits = [*filter(None, map(portrait, samples))]
    print(f"{len(portraits)} portraits: {', '.join(figures(scores(portraits, 0)))}", flush=True)
    for stops in (-3, 2, 3):
        print(f"{stops:+d} stops: {', '.join(figures(scores(samples, stops)))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
