"""Whether repair and its confidence can be trusted, on folders with true depth, such as held-out renders.

python benchmarks/trust.py [--model M] [--holes SET] [--sensors SET...] [--simulated RENDERS]

--holes cuts holes into the truth. --sensors takes the sets' own sensors, and adds noise to the photos. --simulated
draws a depth camera for each render, and also gives the calibration of the model's own probabilities.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

import glassdepth
from glassdepth.datasets.folder import list_samples
from glassdepth.datasets.sample import SKY_DEPTH_M
from glassdepth.geometry.alignment import invert
from glassdepth.geometry.filling import nearest_known
from glassdepth.rendering.depth_cameras import TrueView, read_view


def is_within(ratio, depth_m, truth_m):
    return (depth_m < ratio * truth_m) & (ratio * depth_m > truth_m)


def predicted(model, root):
    for entry in list_samples(root):
        sample = entry.load()
        yield sample, model.predict(sample.photo(), camera=sample.camera)


def calibration(pairs):
    """The mean gap between probability and frequency, over ten bins."""
    chance, truth = map(np.concatenate, zip(*pairs, strict=True))
    return np.abs(np.bincount((10 * chance).astype(int).clip(max=9), chance - truth)).sum() / len(chance)


def holes(model, root):
    rng, rows = np.random.default_rng(0), defaultdict(list)
    for sample, prediction in predicted(model, root):
        truth_m = np.where(sample.depth_m < SKY_DEPTH_M / 20, sample.depth_m, 0)
        known, shape = truth_m > 0, truth_m.shape
        coarse = cv2.resize(rng.random((12, 16), np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)
        cuts = {"5% dropped": rng.random(shape) < 0.05, "2% kept": rng.random(shape) > 0.02, "large": coarse < 0.3}
        for name, cut in cuts.items():
            sensor_m = truth_m * ~cut
            fills = model.repair(prediction, sensor_m, trusted=True).depth_m, nearest_known(sensor_m, sensor_m > 0)[0]
            rows[f"{name}: δ1.05, and the nearest reading's"].append(
                [is_within(1.05, fill, truth_m)[cut & known].mean() for fill in fills]
            )
        cut = truth_m > np.percentile(truth_m[known], 70)
        depth_m = model.repair(prediction, truth_m * ~cut, trusted=True).depth_m
        too_near = (depth_m > 0) & (depth_m < 0.85 * truth_m)
        rows["the farthest 30% cut: filled, and too near"].append([(depth_m > 0)[cut].mean(), too_near[cut].mean()])
        whole = model.repair(prediction, truth_m, trusted=True).depth_m
        rows["no holes: readings kept"].append(is_within(1.01, whole, truth_m)[known].mean())
    for name, values in rows.items():
        print(f"{root.name}, {name}: {np.nanmean(values, 0).round(3)}")


def sensors(model, roots):
    rng, changed = np.random.default_rng(0), []
    for root in roots:
        moves = []
        for sample, prediction in predicted(model, root):
            photo, known = prediction.photo.pixels, sample.depth_m > 0
            noisy = (photo + rng.normal(0, 2, photo.shape)).round().clip(0, 255).astype(np.uint8)
            repair, again = (model.repair(seen, sample.sensor_depth_m, trusted=True) for seen in (prediction, noisy))
            moves.append(np.percentile(np.abs(repair.depth_m - again.depth_m)[sample.tom_mask], 90))
            where = repair.replaced & known
            changed.append((repair.confidence[where], np.abs(repair.depth_m[where] / sample.depth_m[where] - 1)))
        worst = np.sort(moves)[::-1][:3].round(3)
        print(f"{root.name}, noise moves ToM by {np.median(moves):.3f} m in the median frame, and at worst by {worst}")
    confidence, error = map(np.concatenate, zip(*changed, strict=True))
    surer = confidence > np.median(confidence)
    print(f"changed pixels, the surer half's error over the other's: {error[surer].mean() / error[~surer].mean():.2f}")
    print(f"changed pixels, calibration error: {calibration([(confidence, error < 0.05)]):.3f}")


def simulated(model, root):
    rng, pairs = np.random.default_rng(0), defaultdict(list)
    for sample, prediction in predicted(model, root):
        truth_m, solid = sample.depth_m, (sample.depth_m < SKY_DEPTH_M) & (prediction.depth_m > 0)
        scaled_m = prediction.depth_m * np.median(truth_m[solid] / prediction.depth_m[solid])
        pairs["mask"].append((prediction.tom_mask.ravel(), sample.tom_mask.ravel()))
        pairs["confidence"].append((prediction.confidence[solid], is_within(1.1, scaled_m, truth_m)[solid]))
        brightness = prediction.photo.pixels.max(2) / 255
        view = TrueView(invert(truth_m), sample.behind_m / truth_m, sample.surface, -sample.normals[..., 2], brightness)
        try:
            repair = model.repair(prediction, invert(read_view(rng, view)), trusted=True, fill_all=True)
        except glassdepth.GlassdepthError:
            continue
        for name, where in (("repair, changed", repair.replaced), ("repair, kept", ~repair.replaced)):
            pairs[name].append((repair.confidence[where], is_within(1.05, repair.depth_m, truth_m)[where]))
    print(f"{root.name}, calibration error: " + ", ".join(f"{name} {calibration(pairs[name]):.3f}" for name in pairs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--holes", type=Path)
    parser.add_argument("--sensors", type=Path, nargs="+")
    parser.add_argument("--simulated", type=Path)
    arguments = parser.parse_args()
    loaded = glassdepth.load(arguments.model)
    for measure in (holes, sensors, simulated):
        if given := getattr(arguments, measure.__name__):
            measure(loaded, given)
