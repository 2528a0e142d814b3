"""One forward pass and its losses."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.method.guidance import guidance_loss
from glassdepth.method.segmentation import mask_loss
from glassdepth.method.ssi import relative_loss, ssi_loss
from glassdepth.network.base import Network
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.heads.common import Merged
from glassdepth.network.spec import Inputs, Outputs
from glassdepth.training.augment import photograph
from glassdepth.training.examples import Batch, truth_at
from glassdepth.training.recipe import Recipe
from glassdepth.training.scene_losses import scene_losses
from glassdepth.training.teacher import teacher_losses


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
    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.recipe = network, recipe

    def _outputs(self, inputs: Inputs[Tensor], cached: Tensor | None) -> tuple[Merged | None, Outputs[Tensor]]:
        network = self.network
        if not isinstance(network, StagedNetwork):
            return None, network(inputs)
        features = network.encode(inputs) if cached is None else [level.float() for level in cached.unbind(1)]
        if self.training and (share := self.recipe.feature_dropout):
            features = [level * functional.dropout(torch.ones_like(level[:, :1]), share) for level in features]
        merged = network.merge(features, inputs)
        return merged, network.read_out(merged)

    def _trunk_losses(self, outputs: Outputs[Tensor], truths: Batch) -> dict[str, Tensor]:
        recipe, disparity, logits = self.recipe, outputs.named()["disparity"], outputs.tom_logits
        truth, tom_mask, known = truths["disparity"], truths["tom_mask"], truths["disparity"] > 0
        losses = {"ssi": ssi_loss(disparity, truth, known, recipe.ssi, recipe.gradient_weight)}
        if recipe.relative_weight:
            losses["relative"] = recipe.relative_weight * relative_loss(disparity, truth, known)
        if recipe.guidance != "none":
            losses["guidance"] = recipe.guidance_weight * guidance_loss(
                disparity, truth, known, tom_mask, recipe.guidance
            )
        if logits is not None and recipe.mask_weight:
            labelled = truths["is_labelled"][:, None, None].expand_as(known)
            losses["mask"] = recipe.mask_weight * mask_loss(logits - (recipe.mask_offset or 0), tom_mask, labelled)
        return losses

    def forward(self, batch: Batch) -> Outcome:
        recipe = self.recipe
        # Accelerate wraps all of this in autocast, but only the network can afford 16 bits.
        float32 = torch.autocast(batch["disparity"].device.type, enabled=False)
        with float32:
            random_exposure = self.training and recipe.random_tone_mapping
            pixels = batch["pixels"] / 255 if "features" in batch else photograph(batch, random_exposure)
        merged, outputs = self._outputs(Inputs(pixels), batch.get("features"))
        disparity = outputs.named()["disparity"]
        with float32:
            truths = truth_at(batch, disparity.shape[2])
            losses = {} if recipe.frozen_trunk else self._trunk_losses(outputs, truths)
            if weight := recipe.scene_weight:
                losses |= {name: weight * loss for name, loss in scene_losses(outputs, batch, pixels).items()}
            if recipe.teacher and merged:
                losses |= teacher_losses(merged, outputs, batch)
        return Outcome(losses, pixels, disparity, truths["disparity"], truths["tom_mask"], outputs.tom_logits)
