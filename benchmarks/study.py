"""Scores the arms of `make study`, and prints each one's change from the arm with neither module.

python benchmarks/study.py STUDY_FOLDER [SET...]

Scores are kept in the folder, so a second run does only what is missing.
"""

import json
import sys
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import torch
from exposure import exposed

from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.datasets.folder import list_samples
from glassdepth.engines.hardware import has_native_bf16
from glassdepth.evaluation.metrics import mean_scores, paired_differences, score
from glassdepth.evaluation.protocol import Protocol
from glassdepth.files.atomic import write_json
from glassdepth.network.spec import Inputs
from glassdepth.training.recipe import load_recipe

RECIPE = load_recipe(str(Path(__file__).with_suffix(".toml")))
ARMS = ["neither", "untouched", "tone", "printed", "floored", "both"]
SWEPT_ARMS, SWEPT_SETS, STOPS = ["neither", "tone"], ["nyu-mirrors"], [-3, 3]
SHOWN = [("all", "abs_rel"), ("tom", "abs_rel"), ("tom", "delta_1.05"), ("tom", "relief")]


@lru_cache(1)
def network_of(name):
    return load_network(resolve(name)).eval()


def scores_of(name, sample, stops):
    """Every model sees the size that the arms were trained at."""
    network, size = network_of(name), sample.depth_m.shape[::-1]
    steps = replace(network.spec.preprocessing, width=RECIPE.size_px, height=RECIPE.size_px)
    pixels = torch.from_numpy(steps.prepare(exposed(sample, stops), size))[None]
    disparity = network(Inputs(pixels)).disparity[0]
    return score(Protocol().compare(sample, steps.restore(disparity.numpy(), size), "disparity"))


def scene_scores(study, arm, root, stops):
    """Views of one scene are not independent, so intervals resample scenes."""
    path = study / "scores" / f"{arm}.{root.name}.{stops:+d}.json"
    if not path.exists():
        name = RECIPE.start if arm == "untouched" else str(study / arm)
        scenes = groupby(list_samples(root), lambda entry: entry.scene)
        # As the arms were trained. One block for all photos casts the weights once.
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16, has_native_bf16("cpu")):
            write_json(path, {key: [scores_of(name, one.load(), stops) for one in views] for key, views in scenes})
    return [mean_scores(views) for views in json.loads(path.read_bytes()).values()]


def print_rows(title, columns):
    first, *others = columns
    changes = [paired_differences(rows, first) for rows in others]
    for group, metric in SHOWN:
        if (level := mean_scores(first).get(group, {}).get(metric)) is not None:
            found = [change.get(group, {}).get(metric) for change in changes]
            cells = ["{:+.3f} ({:+.3f}, {:+.3f})".format(one["mean"], *one["interval"]) if one else "" for one in found]
            print(f"| {title}, {group} {metric} | {level:.3f} | {' | '.join(cells)} |", flush=True)


def main(study, *sets):
    roots = [study / "held-out", *sets]
    swept = [(root, stops) for root in roots if root.name in SWEPT_SETS for stops in STOPS]
    for arms, cases in ((ARMS, [(root, 0) for root in roots]), (SWEPT_ARMS, swept)):
        by_arm = [[scene_scores(study, arm, *case) for case in cases] for arm in arms]
        print(f"\n| | {' | '.join(arms)} |")
        for (root, stops), *columns in zip(cases, *by_arm, strict=True):
            print_rows(f"{root.name} {stops:+d} stops", columns)
    print("\n| | tone | both |")
    for root in roots:
        print_rows(root.name, [scene_scores(study, arm, root, 0) for arm in ("tone", "both")])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
