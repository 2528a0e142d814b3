"""What the reader's heads learn from. A truth that a sample lacks is zero, and costs nothing."""

import torch
from torch import Tensor

from glassdepth.datasets.sample import SKY_DEPTH_M, Surface
from glassdepth.method.masked import masked_mean
from glassdepth.method.scene import (
    entropy_loss,
    is_right_but_for_scale,
    is_smooth,
    locally_aligned,
    log_error,
    normals_loss,
    patch_loss,
    two_sides_loss,
)
from glassdepth.method.ssi import gradient_matching
from glassdepth.network.heads.edges import sides
from glassdepth.network.heads.normals import derived_normals
from glassdepth.network.spec import Outputs
from glassdepth.training.examples import Batch, truth_at

_WEIGHTS = {
    "metres": 0.5,
    "focal": 1.0,
    "sky": 1.0,
    "normals": 1.0,
    "mirror": 0.3,
    "behind": 0.3,
    "confidence": 0.3,
    "patches": 1.0,
    "flatness": 0.4,
    "steps": 2.0,
    "edges": 1.0,
}


def _edges_loss(depth_m: Tensor, edges: Tensor, pixels: Tensor, true_disparity: Tensor) -> Tensor:
    disparity, known = 1 / depth_m.detach(), true_disparity > 0
    return two_sides_loss(*sides(disparity, edges, pixels), locally_aligned(true_disparity, disparity, known), known)


def scene_losses(outputs: Outputs[Tensor], batch: Batch, pixels: Tensor) -> dict[str, Tensor]:
    """Weighted, one an image."""
    got = outputs.named()
    truth = truth_at(batch, got["depth_m"].shape[2])
    disparity, surface = truth["disparity"], truth["surface"]
    solid = disparity > 1.01 / SKY_DEPTH_M
    has_focal, has_behind = truth["focal"] > 0, truth["behind_ratio"] > 1.002
    focal = torch.where(has_focal, truth["focal"], got["focal"].detach())
    to_true_camera = (focal / got["focal"])[:, None, None]
    error = log_error(got["depth_m"] * to_true_camera, disparity)
    is_mirror = surface == Surface.MIRROR
    behind_error = got["behind_log_ratio"] - truth["behind_ratio"].float().clamp(min=1).log()
    own_normals = derived_normals(1 / got["depth_m"][:, None], focal.detach())
    losses = {
        "metres": masked_mean(error.abs(), solid),
        "focal": has_focal * (focal / got["focal"]).log().abs(),
        "sky": entropy_loss(got["sky_logits"], ~solid, disparity > 0),
        "normals": normals_loss(got["normals"], truth["normals"] / 127),
        "mirror": entropy_loss(got["mirror_logits"], is_mirror, is_mirror | (surface == Surface.GLASS)),
        # As a share of the truth, so that a glimpse of the sky or of a long hall does not draw all guesses outward.
        "behind": masked_mean(behind_error.clamp(max=2).expm1().abs(), has_behind),
        "confidence": entropy_loss(got["confidence_logits"], is_right_but_for_scale(error.detach(), solid), solid),
        "flatness": normals_loss(own_normals, truth["normals"] / 127 * is_smooth(disparity)[:, None]),
        # The trunk's own losses are on disparity, where a step between far things counts for little.
        "steps": gradient_matching(error, solid),
        "edges": _edges_loss(got["depth_m"], got["edges"], pixels, batch["disparity"]),
    }
    if outputs.patch_depth_m is not None:
        losses["patches"] = patch_loss(outputs.patch_depth_m * to_true_camera, disparity, solid)
    return {name: _WEIGHTS[name] * loss for name, loss in losses.items()}
