"""Metrics of outlines, normals, the camera and the second layer."""

import cv2
import numpy as np

from glassdepth.datasets.sample import SKY_DEPTH_M, Sample, Surface
from glassdepth.evaluation.contestants import Answer
from glassdepth.evaluation.metrics import Scores
from glassdepth.evaluation.protocol import Comparison
from glassdepth.files.maps import resize_map
from glassdepth.geometry.camera import Camera
from glassdepth.geometry.clouds import unit_vectors
from glassdepth.geometry.filling import nearest_known

_EDGE_RATIO, _REFLECTED_RATIO = 1.05, 1.25
_FEWEST_PIXELS = 500


def _within(mask: np.ndarray, reach_px: int) -> np.ndarray:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * reach_px + 1,) * 2, np.uint8)).astype(bool)


def _edges(depth_m: np.ndarray) -> np.ndarray:
    log_depth = np.log(depth_m)
    steps = (np.abs(np.diff(log_depth, axis=axis, prepend=log_depth.take([0], axis))) for axis in (0, 1))
    return np.maximum(*steps) > np.log(_EDGE_RATIO)


def edge_f1(comparison: Comparison) -> float | None:
    truth_m, gap_px = nearest_known(comparison.truth_m, comparison.known)
    true, found = (_edges(depth_m) & (gap_px <= 2) for depth_m in (truth_m, comparison.depth_m))
    if not true.any():
        return None
    precision, recall = (found & _within(true, 1)).sum() / max(found.sum(), 1), _within(found, 1)[true].mean()
    return float(2 * precision * recall / max(precision + recall, 1e-12))


def normals_of(depth_m: np.ndarray, camera: Camera) -> np.ndarray:
    points = camera.rays(depth_m.shape[1], depth_m.shape[0]) * depth_m[..., None]
    across, down = (cv2.Sobel(points, -1, *order, ksize=7) for order in ((1, 0), (0, 1)))
    return unit_vectors(np.cross(down, across))


def normals_error_deg(comparison: Comparison, camera: Camera, normals: np.ndarray | None) -> float | None:
    """Of `normals`, or else of the aligned depth's own. It leaves out what is near holes, edges and the border."""
    truth_m = np.where(comparison.known, comparison.truth_m, 1)
    inner = np.pad(comparison.known[1:-1, 1:-1], 1)
    smooth = ~_within(~inner | _edges(truth_m), 3)
    if smooth.sum() < _FEWEST_PIXELS:
        return None
    found = normals_of(comparison.depth_m, camera) if normals is None else cv2.resize(normals, truth_m.shape[::-1])
    cosines = (unit_vectors(found[smooth]) * normals_of(truth_m, camera)[smooth]).sum(1)
    return float(np.degrees(np.arccos(cosines.clip(-1, 1))).mean())


def _second_layer_error(sample: Sample, mirror: np.ndarray, depth_m: np.ndarray, behind_m: np.ndarray) -> float | None:
    """Where a sensor read a mirror's reflection, that reading is the truth. The first surface sets the scale."""
    truth_m = sample.sensor_depth_m if sample.behind_m is None else sample.behind_m
    if truth_m is None:
        return None
    depth_m, behind_m = (resize_map(values, truth_m.shape[::-1]) for values in (depth_m, behind_m))
    known = (sample.depth_m > 0) & (depth_m > 0)
    seen = known & mirror & (truth_m > _REFLECTED_RATIO * sample.depth_m) & (truth_m < SKY_DEPTH_M)
    if seen.sum() < _FEWEST_PIXELS:
        return None
    scale = np.median(sample.depth_m[known] / depth_m[known])
    return float(np.abs(scale * behind_m[seen] / truth_m[seen] - 1).mean())


def geometry_scores(sample: Sample, comparison: Comparison, answer: Answer) -> Scores:
    """For a comparison at the truth's own size."""
    if not comparison.known.any():
        return {}
    prediction, scores = answer.prediction, {"edge_f1": edge_f1(comparison)}
    if sample.camera:
        width = sample.pixels().shape[1]
        camera = sample.camera.scaled(sample.depth_m.shape[1] / width)
        scores["normals_deg"] = normals_error_deg(comparison, camera, prediction.normals if prediction else None)
        if answer.estimated_camera:
            estimated, true = (one.field_of_view(width) for one in (answer.estimated_camera, sample.camera))
            scores["fov_deg"] = abs(estimated - true)
    mirror = sample.tom_mask if sample.surface is None else sample.surface == Surface.MIRROR
    if prediction and mirror is not None and (mirror := mirror & comparison.known).any():
        if prediction.mirror_mask is not None:
            marked = comparison.known & (resize_map(prediction.mirror_mask, mirror.shape[::-1]) > 0.5)
            scores["mirror_iou"] = float((marked & mirror).sum() / (marked | mirror).sum())
        if prediction.behind_m is not None and prediction.depth_m is not None:
            scores["behind_abs_rel"] = _second_layer_error(sample, mirror, prediction.depth_m, prediction.behind_m)
    return {"geometry": {name: value for name, value in scores.items() if value is not None}}
