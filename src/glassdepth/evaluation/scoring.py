"""Scores contestants on a data set."""

import heapq
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import cv2
import numpy as np

from glassdepth.datasets.sample import Entry, Sample
from glassdepth.evaluation.contestants import Contestant
from glassdepth.evaluation.metrics import Scores, intervals, mean_scores, score
from glassdepth.evaluation.protocol import Comparison, Protocol
from glassdepth.files.previews import colourise, contact_sheet, display_range
from glassdepth.geometry.alignment import invert
from glassdepth.inference.overlap import overlapped
from glassdepth.notices import track

FORMAT_VERSION = 1
ERROR_MAP_LIMIT = 0.25


@dataclass
class Result:
    model: str
    rows: dict[str, Scores] = field(default_factory=dict)
    worst: list[tuple[str, np.ndarray]] = field(default_factory=list)
    """Names with a strip of photo, truth, prediction and error."""

    def summary(self) -> dict[str, Any]:
        rows = list(self.rows.values())
        images = [{"name": name, **scores} for name, scores in self.rows.items()]
        return {"model": self.model, "metrics": mean_scores(rows), "intervals": intervals(rows), "images": images}


def _strip(sample: Sample, comparison: Comparison) -> np.ndarray:
    known, truth = comparison.known, invert(comparison.truth_m)
    limits = display_range(truth[known][None]) if known.any() else None
    error = np.where(known, np.abs(comparison.depth_m * truth - 1), 0)
    photo = cv2.resize(sample.photo(), truth.shape[::-1], interpolation=cv2.INTER_AREA)
    pictures = [
        colourise(truth, limits),
        colourise(1 / comparison.depth_m, limits),
        colourise(error, (0, ERROR_MAP_LIMIT)),
    ]
    return contact_sheet([[photo, *pictures]], 300)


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


def evaluate(entries: Sequence[Entry], contestant: Contestant, protocol: Protocol, worst_count: int = 0) -> Result:
    """Any entry that cannot be answered or read raises: a mean over fewer images would not be comparable."""

    def one(entry: Entry) -> tuple[Scores, Sample, Comparison]:
        sample = entry.load()
        answer = contestant.answer(entry, sample)
        comparison = protocol.compare(sample, answer.values, answer.quantity, answer.tom_probability)
        scores = score(comparison)
        if protocol.alignment == "none" and "all" in scores and (kept := _kept_share(sample, comparison)) is not None:
            scores["all"]["readings_kept"] = kept
        return scores, sample, comparison

    result = Result(contestant.name)
    worst: list[tuple[tuple[bool, float], str, np.ndarray]] = []
    outcomes = (contestant.predictor.overlapped if contestant.predictor else overlapped)(one, entries)
    for entry, outcome in track(outcomes, contestant.name, len(entries)):
        scores, sample, comparison = outcome.result()
        result.rows[entry.name] = scores
        badness = ("tom" in scores, scores.get("tom", scores.get("all", {})).get("abs_rel", 0.0))
        if worst_count and (len(worst) < worst_count or badness > worst[-1][0]):
            worst = heapq.nlargest(
                worst_count, [*worst, (badness, entry.name, _strip(sample, comparison))], key=lambda item: item[0]
            )
    result.worst = [(name, strip) for _, name, strip in worst]
    return result


def to_json(results: Sequence[Result], protocol: Protocol, data: dict[str, Any]) -> dict[str, Any]:
    """One result's keys stand at the top level too, so a program that scores one model need not look in a list."""
    summaries = [result.summary() for result in results]
    report = {"version": FORMAT_VERSION, "protocol": asdict(protocol), "data": data}
    return report | (summaries[0] if len(summaries) == 1 else {}) | {"models": summaries}
