"""Two ways to put a see-through model's depth on the glass, both from the bundled model's mask.

python benchmarks/mending.py SEE_THROUGH_MODEL SET...

Painting is Depth4ToM's idea (Costanzino et al., 2023): fill the mask with a flat colour, predict again, and take the
median over five colours.
"""

import sys
from pathlib import Path

import numpy as np

import glassdepth
from glassdepth.datasets.folder import list_samples
from glassdepth.evaluation.metrics import intervals, mean_scores, score
from glassdepth.evaluation.protocol import Protocol

COLOURS = np.random.default_rng(0).integers(0, 256, (5, 3), np.uint8)


def main(base, *roots):
    mender = glassdepth.load(base=base)
    for root in map(Path, roots):
        results = {}
        for entry in list_samples(root):
            sample = entry.load()
            photo = sample.photo()
            mended = mender.predict(photo)
            painted = [np.where(mended.tom_mask[..., None] > 0.5, colour, photo) for colour in COLOURS]
            answers = {
                "base": mender.base.predict(photo).disparity,
                "painted": np.median([mender.base.predict(pixels).disparity for pixels in painted], 0),
                "mended": mended.disparity,
            }
            for name, disparity in answers.items():
                results.setdefault(name, []).append(score(Protocol().compare(sample, disparity, "disparity")))
        for name, rows in results.items():
            means, (low, high) = mean_scores(rows), intervals(rows)["tom"]["delta_1.05"]
            delta, error = means["tom"]["delta_1.05"], means["tom"]["abs_rel"]
            tom = f"ToM δ1.05 {delta:.2f} ({low:.2f}–{high:.2f}), AbsRel {error:.3f}"
            print(f"{root.name}, {name}: {tom}; all AbsRel {means['all']['abs_rel']:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
