"""Flicker on rendered camera moves: how much a point's displayed value changes from one frame to the next.

python benchmarks/flicker.py [SEED...]
"""

import sys

import cv2
import numpy as np

import glassdepth
from glassdepth.files.previews import display_range
from glassdepth.inference.video import Steadier
from glassdepth.rendering.assets import Assets
from glassdepth.rendering.frames import Scene, scene_of

FRAMES, STEP_M, SIZE = 12, 0.03, 336


def flicker(maps, samples):
    """The camera moves sideways, so a point keeps its depth and its pixel follows from the truth."""
    rows, columns = np.mgrid[:SIZE, :SIZE].astype(np.float32)
    changes = []
    for index, sample in enumerate(samples[1:]):
        origins = columns + np.float32(sample.camera.fx * STEP_M) / sample.depth_m
        old, old_depth = (
            cv2.remap(values, origins, rows, cv2.INTER_LINEAR) for values in (maps[index], samples[index].depth_m)
        )
        changes.append(np.abs(maps[index + 1] - old)[np.abs(old_depth / sample.depth_m - 1) < 0.02].mean())
    return np.mean(changes)


def in_range(maps):
    """On one display range, as a shot's preview is."""
    limits = [display_range(values) for values in maps]
    return [((values - np.min(limits)) / np.ptp(limits)).astype(np.float32) for values in maps]


def main(seeds):
    model = glassdepth.load()
    for seed in seeds:
        scene, steadier, raw, steadied = Scene(scene_of(seed), Assets()), Steadier(), [], []
        samples = [scene.render(seed, SIZE, SIZE, (index * STEP_M, 0, 0)) for index in range(FRAMES)]
        fits = []
        for sample in samples:
            raw.append(model.predict(sample.photo()).disparity)
            fits.append(steadier.fit(sample.photo(), raw[-1]))
            scale, shift = fits[-1] or (1, 0)
            steadied.append(scale * raw[-1] + shift)
        versions = {
            "own range": [in_range([values])[0] for values in raw],
            "one range": in_range(raw),
            "steadied": in_range(steadied),
        }
        figures = ", ".join(f"{name} {flicker(maps, samples):.2%}" for name, maps in versions.items())
        print(f"seed {seed}: {figures}; {fits.count(None)} shot(s)")


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [900_000, 900_003, 900_006])
