"""Scores contestants on a data set."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import cv2
import numpy as np

from glassdepth.datasets.sample import Entry, Sample
from glassdepth.evaluation.contestants import Contestant
from glassdepth.evaluation.geometry_metrics import geometry_scores
from glassdepth.evaluation.metrics import Scores, intervals, mean_scores, paired_differences, score
from glassdepth.evaluation.protocol import Comparison, Protocol
from glassdepth.files.previews import colourise, contact_sheet, display_range, tint
from glassdepth.geometry.alignment import invert
from glassdepth.inference.overlap import overlapped
from glassdepth.notices import track

FORMAT_VERSION = 1
ERROR_MAP_LIMIT = 0.25


@dataclass(frozen=True)
class Pictures:
    """Two columns of three."""

    truth: np.ndarray
    answer: np.ndarray


@dataclass
class Result:
    model: str
    rows: dict[str, Scores] = field(default_factory=dict)
    pictures: dict[str, Pictures] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)

    def summary(self) -> dict[str, Any]:
        rows = list(self.rows.values())
        images = [{"name": name, **scores} for name, scores in self.rows.items()]
        faults = {f"{fault}_images": self.counts[fault] for fault in ("reversed", "constant")}
        return {
            "model": self.model,
            "metrics": mean_scores(rows),
            "intervals": intervals(rows),
            **faults,
            "images": images,
        }


def _pictures(sample: Sample, comparison: Comparison) -> Pictures:
    known, truth = comparison.known, invert(comparison.truth_m)
    limits = display_range(truth, known)
    error = colourise(np.where(known, np.abs(comparison.depth_m * truth - 1), 0), (0, ERROR_MAP_LIMIT))
    photo = cv2.resize(sample.photo(), truth.shape[::-1], interpolation=cv2.INTER_AREA)

    def column(disparity: np.ndarray, middle: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        cells = [colourise(disparity, limits), middle, *([] if mask is None else [tint(photo, mask)])]
        return contact_sheet([[cell] for cell in cells], 300)

    return Pictures(
        column(truth, photo, comparison.tom_mask), column(1 / comparison.depth_m, error, comparison.tom_probability)
    )


def _kept_share(sample: Sample, comparison: Comparison) -> float | None:
    """The share of the readings outside ToM that a repair left within 1%."""
    sensor_m = sample.sensor_depth_m
    if sensor_m is None or sensor_m.shape != comparison.depth_m.shape:
        return None
    readings = (
        (sensor_m > 0)
        & (sensor_m <= comparison.depth_m.max())
        & (True if sample.tom_mask is None else ~sample.tom_mask)
    )
    return (
        float((np.abs(comparison.depth_m[readings] / sensor_m[readings] - 1) <= 0.01).mean())
        if readings.any()
        else None
    )


def evaluate(
    entries: Sequence[Entry], contestant: Contestant, protocol: Protocol, shown: int | Sequence[str] = 0
) -> Result:
    """`shown` is the images to keep pictures of, or how many of the worst.

    Any entry that cannot be answered or read raises: a mean over fewer images would not be comparable.
    """

    def one(entry: Entry) -> tuple[Scores, Sample, Comparison]:
        sample = entry.load()
        answer = contestant.answer(entry, sample)
        comparison = protocol.compare(sample, answer.values, answer.quantity, answer.tom_probability)
        scores = score(comparison)
        if protocol.name != "booster":
            scores |= geometry_scores(sample, comparison, answer)
        if protocol.alignment == "none" and "all" in scores and (kept := _kept_share(sample, comparison)) is not None:
            scores["all"]["readings_kept"] = kept
        return scores, sample, comparison

    result = Result(contestant.name)
    worst: list[tuple[tuple[bool, float], str, Pictures]] = []
    outcomes = (contestant.predictor.overlapped if contestant.predictor else overlapped)(one, entries)
    for entry, outcome in track(outcomes, contestant.name, len(entries)):
        scores, sample, comparison = outcome.result()
        result.rows[entry.name] = scores
        result.counts.update(
            reversed=int(comparison.trend < 0),
            constant=int(comparison.trend == 0),
            scored=int(comparison.known.sum()),
            too_far=int((comparison.truth_m > protocol.max_depth_m).sum()),
        )
        badness = ("tom" in scores, scores.get("tom", scores.get("all", {})).get("abs_rel", 0.0))
        if not isinstance(shown, int):
            if entry.name in shown:
                result.pictures[entry.name] = _pictures(sample, comparison)
        elif shown and (len(worst) < shown or badness > worst[-1][0]):
            worst = heapq.nlargest(
                shown, [*worst, (badness, entry.name, _pictures(sample, comparison))], key=lambda item: item[0]
            )
    result.pictures |= {name: pictures for _, name, pictures in worst}
    return result


def to_json(results: Sequence[Result], protocol: Protocol, data: dict[str, Any]) -> dict[str, Any]:
    """One result's keys stand at the top level too, so a program that scores one model need not look in a list."""
    first, summaries = results[0], [result.summary() for result in results]
    for result, summary in zip(results[1:], summaries[1:], strict=True):
        summary["differences"] = paired_differences(list(result.rows.values()), list(first.rows.values()))
    pixels = {"scored_pixels": first.counts["scored"], "dropped_pixels": first.counts["too_far"]}
    report = {"version": FORMAT_VERSION, "protocol": asdict(protocol), "data": data | pixels}
    return report | (summaries[0] if len(summaries) == 1 else {}) | {"models": summaries}
