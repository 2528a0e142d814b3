"""Metrics of one image, and their means and intervals over many."""

from collections.abc import Sequence

import cv2
import numpy as np

from glassdepth.evaluation.protocol import MIN_DEPTH_M, Comparison
from glassdepth.geometry.planes import fit_plane, plane_at

Scores = dict[str, dict[str, float]]
"""By group ("all", "tom", "other", "mask" or "geometry"), then by metric. What an image cannot define is absent."""

THRESHOLDS = (1.05, 1.10, 1.15, 1.20, 1.25)
_RESAMPLES = 2000


def depth_metrics(depth_m: np.ndarray, truth_m: np.ndarray) -> dict[str, float]:
    ratio, error_m = np.maximum(depth_m / truth_m, truth_m / depth_m), np.abs(depth_m - truth_m).astype(np.float64)
    return {f"delta_{threshold:.2f}": float((ratio < threshold).mean()) for threshold in THRESHOLDS} | {
        "abs_rel": float((error_m / truth_m).mean()),
        "mae_m": float(error_m.mean()),
        "rmse_m": float(np.sqrt(np.square(error_m).mean())),
    }


def relief(comparison: Comparison, tom: np.ndarray) -> float | None:
    """How far ToM regions stand out from a plane through their surroundings, in disparity, as a share of the truth's.

    A model that sees through glass gets 0. Regions that do not truly stand out by 2%, such as mirrors, are left out.
    """
    reach = max(3, round(0.02 * max(tom.shape)))
    distance, nearest = cv2.distanceTransformWithLabels((~tom).astype(np.uint8), cv2.DIST_L2, 3)
    around = (distance > reach / 3) & (distance <= reach) & comparison.known
    sizes, totals = np.bincount(nearest[tom]), np.zeros(2)
    for label in np.flatnonzero(sizes >= tom.size / 2000):
        region = nearest == label
        ring, inside = np.nonzero(around & region), np.nonzero(tom & region)
        # A sensor's holes are scored as the least depth, whose disparity would swamp the rest.
        if len(ring[0]) < 20 or comparison.depth_m[inside].min() < 2 * MIN_DEPTH_M:
            continue
        rises = [
            (1 / depth_m[inside] - plane_at(fit_plane(ring, 1 / depth_m[ring]), inside)).sum()
            for depth_m in (comparison.depth_m, comparison.truth_m)
        ]
        if rises[1] > 0.02 * (1 / comparison.truth_m[inside]).sum():
            totals += rises
    return float(totals[0] / totals[1]) if totals[1] else None


def score(comparison: Comparison) -> Scores:
    known, tom_mask = comparison.known, comparison.tom_mask
    regions = (
        {"all": known} if tom_mask is None else {"all": known, "tom": known & tom_mask, "other": known & ~tom_mask}
    )
    scores = {
        name: depth_metrics(comparison.depth_m[region], comparison.truth_m[region])
        for name, region in regions.items()
        if region.any()
    }
    if "tom" in scores and (share := relief(comparison, regions["tom"])) is not None:
        scores["tom"]["relief"] = share
    if comparison.tom_probability is not None and known.any():
        marked = known & (comparison.tom_probability > 0.5)
        scores["mask"] = {"marked_share": float(marked.sum() / known.sum())}
        if "tom" in scores:
            scores["mask"]["iou"] = float((marked & regions["tom"]).sum() / (marked | regions["tom"]).sum())
    return scores


def _columns(rows: Sequence[Scores]) -> dict[str, dict[str, list[float]]]:
    columns: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        for group, values in row.items():
            for name, value in values.items():
                columns.setdefault(group, {}).setdefault(name, []).append(value)
    return columns


def mean_scores(rows: Sequence[Scores]) -> Scores:
    """Each image weighs the same, and is left out of regions in which it has no pixel."""
    return {
        group: {name: float(np.mean(values)) for name, values in named.items()}
        for group, named in _columns(rows).items()
    }


def bootstrap_interval(values: Sequence[float]) -> list[float]:
    """The 95% interval of the mean, from resampling with a fixed seed."""
    rng, column = np.random.default_rng(0), np.asarray(values)
    means = np.concatenate([rng.choice(column, (_RESAMPLES // 20, len(column))).mean(1) for _ in range(20)])
    return np.percentile(means, (2.5, 97.5)).tolist()


def intervals(rows: Sequence[Scores]) -> dict[str, dict[str, list[float]]]:
    return {
        group: {name: bootstrap_interval(values) for name, values in named.items()}
        for group, named in _columns(rows).items()
    }


def paired_differences(rows: Sequence[Scores], reference: Sequence[Scores]) -> dict[str, dict[str, dict[str, object]]]:
    """The mean change from the reference on the same images, and its interval. Images differ far more than models."""
    changes = [
        {
            group: {name: value - other[group][name] for name, value in values.items() if name in other[group]}
            for group, values in row.items()
            if group in other
        }
        for row, other in zip(rows, reference, strict=True)
    ]
    return {
        group: {
            name: {"mean": float(np.mean(values)), "interval": bootstrap_interval(values)}
            for name, values in named.items()
        }
        for group, named in _columns(changes).items()
    }
