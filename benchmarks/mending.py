"""Two ways to put a see-through model's depth on the glass, both from the bundled model's mask.

python benchmarks/mending.py Intel/dpt-large SET...

Painting is Depth4ToM's idea (Costanzino et al., 2023): fill the mask with a flat colour, predict again, and take the
median over three colours.
"""

import sys
from pathlib import Path

import numpy as np
import torch

import glassdepth
from glassdepth.datasets.folder import list_samples
from glassdepth.engines.hardware import has_native_bf16
from glassdepth.evaluation.metrics import mean_scores, paired_differences, score
from glassdepth.evaluation.protocol import Protocol

COLOURS = np.random.default_rng(0).integers(0, 256, (3, 3), np.uint8)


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
            means = mean_scores(rows)
            tom = f"ToM δ1.05 {means['tom']['delta_1.05']:.2f}, AbsRel {means['tom']['abs_rel']:.3f}"
            print(f"{root.name}, {name}: {tom}; all AbsRel {means['all']['abs_rel']:.3f}")
        changes = paired_differences(results["mended"], results["painted"])["tom"]
        for metric in ("delta_1.05", "abs_rel"):
            low, high = changes[metric]["interval"]
            print(f"{root.name}, mended less painted, ToM {metric}: {low:+.3f} to {high:+.3f}", flush=True)


if __name__ == "__main__":
    with torch.autocast("cpu", torch.bfloat16, has_native_bf16("cpu")):
        main(*sys.argv[1:])
