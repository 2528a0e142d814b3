"""Scores and pictures of held-out scenes."""

from collections.abc import Iterable

import numpy as np
import torch

from glassdepth.datasets.sample import Sample
from glassdepth.evaluation.metrics import mean_scores, score
from glassdepth.evaluation.protocol import Protocol
from glassdepth.files.previews import colourise, contact_sheet, tint
from glassdepth.geometry.alignment import invert
from glassdepth.training.examples import Batch
from glassdepth.training.objective import Objective

_PICTURES = 6
_REPORTED = {"abs_rel", "delta_1.05", "iou"}


@torch.no_grad()
def validate(objective: Objective, examples: Iterable[Batch]) -> tuple[dict[str, float], np.ndarray]:
    """Mean losses and metrics, and a sheet of photo, truth, prediction and predicted mask. Batches hold one sample."""
    objective.eval()
    network, rows = objective.network, []
    pictures: list[list[np.ndarray]] = []
    for batch in examples:
        outcome = objective(batch)
        stride = network.spec.output_stride
        pixels = outcome.pixels[0, :, ::stride, ::stride].permute(1, 2, 0).cpu().numpy()
        photo = np.rint(pixels * 255).astype(np.uint8)
        disparity, truth, tom_mask = (
            maps[0].cpu().numpy() for maps in (outcome.disparity, outcome.truth, outcome.tom_mask)
        )
        probability = None if outcome.tom_logits is None else outcome.tom_logits[0].sigmoid().cpu().numpy()
        sample = Sample(photo, invert(truth), tom_mask if batch["is_labelled"].item() else None)
        scores = score(Protocol().compare(sample, disparity, "disparity", probability))
        rows.append(scores | {"loss": {name: loss.item() for name, loss in outcome.losses.items()}})
        if len(pictures) < _PICTURES:
            pictures.append(
                [
                    photo,
                    colourise(truth),
                    colourise(disparity),
                    *([] if probability is None else [tint(photo, probability)]),
                ]
            )
    objective.train()
    means = {
        f"{group}/{name}": value
        for group, values in mean_scores(rows).items()
        for name, value in values.items()
        if group == "loss" or name in _REPORTED
    }
    return means, contact_sheet(pictures)
