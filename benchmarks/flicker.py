"""Steadying on rendered camera moves: flicker from frame to frame, and drift once a circling camera has returned.

python benchmarks/flicker.py [SEED...]

Repair is scored on glass and mirrors, where the depth camera reads nothing.
"""

import sys

import cv2
import numpy as np

import glassdepth
from glassdepth.files.previews import display_range
from glassdepth.inference.steadying import Steadier
from glassdepth.rendering.frames import Scene, scene_of
from glassdepth.scenes.assets import Assets

FRAMES, STEP_M, SIZE = 12, 0.03, 336
LAP_FRAMES, LAPS, RADIUS_M = 36, 25, 0.25


def flicker(maps, samples, on_tom=False):
    """The camera moves sideways, so a point keeps its depth and its pixel follows from the truth."""
    rows, columns = np.mgrid[:SIZE, :SIZE].astype(np.float32)
    changes = []
    for index, sample in enumerate(samples[1:]):
        origins = columns + np.float32(sample.camera.fx * STEP_M) / sample.depth_m
        old, old_depth = (
            cv2.remap(values, origins, rows, cv2.INTER_LINEAR) for values in (maps[index], samples[index].depth_m)
        )
        paired = (np.abs(old_depth / sample.depth_m - 1) < 0.02) & (sample.tom_mask | (not on_tom))
        changes.append(np.abs(maps[index + 1] - old)[paired].mean())
    return np.mean(changes)


def in_range(maps):
    """On one display range, as a shot's preview is."""
    limits = [display_range(values) for values in maps]
    return [((values - np.min(limits)) / np.ptp(limits)).astype(np.float32) for values in maps]


def steadied(predictions):
    """The maps, and the number of shots that they were taken for."""
    steadier = Steadier()
    fits = [steadier.fit(one.photo.pixels, one.disparity) for one in predictions]
    maps = [fit.scale * one.disparity + fit.shift for fit, one in zip(fits, predictions, strict=True)]
    return maps, 1 + sum(fit.starts_shot for fit in fits)


def repaired(mend, predictions, samples):
    frames = zip(predictions, samples, strict=True)
    maps = [
        np.log(mend(seen, one.depth_m * ~one.tom_mask, trusted=True, fill_all=True).depth_m) for seen, one in frames
    ]
    error = np.mean(
        [np.abs(own - np.log(one.depth_m))[one.tom_mask].mean() for own, one in zip(maps, samples, strict=True)]
    )
    return f"flicker {flicker(maps, samples, on_tom=True):.2%}, error {error:.2%}"


def main(seeds):
    model = glassdepth.load()
    for seed in seeds:
        scene = Scene(scene_of(seed), Assets())
        samples = [scene.render(seed, SIZE, SIZE, (index * STEP_M, 0, 0)) for index in range(FRAMES)]
        predictions = [model.predict(sample.photo(), camera=sample.camera) for sample in samples]
        raw, (maps, shots) = [one.disparity for one in predictions], steadied(predictions)
        versions = {"own range": [in_range([one])[0] for one in raw], "one": in_range(raw), "steadied": in_range(maps)}
        figures = ", ".join(f"{name} {flicker(maps, samples):.2%}" for name, maps in versions.items())
        print(f"seed {seed}: {figures}; {shots} shot(s)")
        for name, mend in (("repair", model.repair), ("stream", glassdepth.RepairStream(model))):
            print(f"seed {seed}, {name}: {repaired(mend, predictions, samples)}", flush=True)

        turns = np.linspace(0, 2 * np.pi, LAP_FRAMES, endpoint=False)
        steps = RADIUS_M * np.column_stack([np.sin(turns), 0 * turns, 1 - np.cos(turns)])
        lap = [model.predict(scene.render(seed, SIZE, SIZE, step).photo(), camera=samples[0].camera) for step in steps]
        maps, shots = steadied(lap * LAPS)
        drift = max(np.abs(again - maps[0]).max() for again in maps[::LAP_FRAMES]) / np.ptp(maps[0])
        print(f"seed {seed}: a view that returns is at most {drift:.1%} of its range off; {shots} shot(s)", flush=True)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or [900_000, 900_003, 900_006])
