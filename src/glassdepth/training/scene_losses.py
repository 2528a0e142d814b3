"""What the reader's heads learn from. A truth that a sample lacks is zero, and costs nothing."""

import torch
from torch import Tensor

from glassdepth.datasets.sample import SKY_DEPTH_M, Surface
from glassdepth.method.masked import masked_mean
from glassdepth.method.scene import entropy_loss, is_right_but_for_scale, log_error, normals_loss, patch_loss
from glassdepth.network.spec import Outputs
from glassdepth.training.examples import Batch

_WEIGHTS = {
    "metres": 0.5,
    "focal": 1.0,
    "sky": 1.0,
    "normals": 1.0,
    "mirror": 0.3,
    "behind": 0.3,
    "confidence": 0.3,
    "patches": 1.0,
}


def scene_losses(outputs: Outputs[Tensor], truth: Batch) -> dict[str, Tensor]:
    """Weighted, one an image. The maps in `truth` have the outputs' size."""
    got, disparity, surface = outputs.named(), truth["disparity"], truth["surface"]
    solid = disparity > 1.01 / SKY_DEPTH_M
    has_focal, has_behind = truth["focal"] > 0, truth["behind_ratio"] > 1.002
    focal = torch.where(has_focal, truth["focal"], got["focal"].detach())
    to_true_camera = (focal / got["focal"])[:, None, None]
    error = log_error(got["depth_m"] * to_true_camera, disparity)
    is_mirror = surface == Surface.MIRROR
    behind_error = got["behind_log_ratio"] - truth["behind_ratio"].float().clamp(min=1).log()
    losses = {
        "metres": masked_mean(error.abs(), solid),
        "focal": has_focal * (focal / got["focal"]).log().abs(),
        "sky": entropy_loss(got["sky_logits"], ~solid, disparity > 0),
        "normals": normals_loss(got["normals"], truth["normals"] / 127),
        "mirror": entropy_loss(got["mirror_logits"], is_mirror, is_mirror | (surface == Surface.GLASS)),
        "behind": masked_mean(behind_error.abs(), has_behind),
        "confidence": entropy_loss(got["confidence_logits"], is_right_but_for_scale(error.detach(), solid), solid),
    }
    if outputs.patch_depth_m is not None:
        losses["patches"] = patch_loss(outputs.patch_depth_m * to_true_camera, disparity, solid)
    return {name: _WEIGHTS[name] * loss for name, loss in losses.items()}
