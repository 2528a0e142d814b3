"""One forward pass and its losses."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.method.guidance import guidance_loss
from glassdepth.method.segmentation import mask_loss
from glassdepth.method.ssi import relative_loss, ssi_loss
from glassdepth.model.network import DepthNetwork
from glassdepth.training.augment import photograph
from glassdepth.training.examples import Batch
from glassdepth.training.recipe import Recipe


@dataclass
class Outcome:
    """Losses are one an image and already weighted. Maps are B×h×w at the network's output size."""

    losses: dict[str, Tensor]
    pixels: Tensor
    disparity: Tensor
    truth: Tensor
    tom_mask: Tensor
    tom_logits: Tensor | None


class Objective(nn.Module):
    def __init__(self, network: DepthNetwork, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def forward(self, batch: Batch) -> Outcome:
        recipe, network = self.recipe, self.network
        # Accelerate wraps all of this in autocast, but only the encoder and the neck can afford 16 bits.
        float32 = torch.autocast(batch["disparity"].device.type, enabled=False)
        if "features" in batch:
            pixels, features = batch["pixels"] / 255, [level.float() for level in batch["features"].unbind(1)]
        else:
            with float32:
                pixels = photograph(batch, self.training and recipe.random_tone_mapping)
            features = list(network.encode(pixels))
        if self.training and recipe.feature_dropout:
            features = [
                level * functional.dropout(torch.ones_like(level[:, :1]), recipe.feature_dropout) for level in features
            ]
        merged = network.merge(features, pixels)
        with float32:
            disparity, *logits = network.read_out(merged.float())
            stride = network.card.output_stride
            truth, tom_mask = batch["disparity"][:, ::stride, ::stride], batch["tom_mask"][:, ::stride, ::stride]
            known = truth > 0
            losses = {"ssi": ssi_loss(disparity, truth, known, recipe.ssi, recipe.gradient_weight)}
            if recipe.relative_weight:
                losses["relative"] = recipe.relative_weight * relative_loss(disparity, truth, known)
            if recipe.guidance != "none":
                losses["guidance"] = recipe.guidance_weight * guidance_loss(
                    disparity, truth, known, tom_mask, recipe.guidance
                )
            if logits:
                labelled = batch["is_labelled"][:, None, None].expand_as(known)
                losses["mask"] = recipe.mask_weight * mask_loss(
                    logits[0] - network.card.mask_offset, tom_mask, labelled
                )
        return Outcome(losses, pixels, disparity, truth, tom_mask, logits[0] if logits else None)
