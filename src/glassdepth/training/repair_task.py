"""Training the repair network. The recipe's `start` is the depth model whose outputs it learns from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from glassdepth.checkpoints.repair_weights import load_repair_core, save_repair_core
from glassdepth.checkpoints.source import resolve
from glassdepth.datasets.sample import Entry
from glassdepth.errors import GlassdepthError
from glassdepth.files.previews import colourise, contact_sheet, display_range
from glassdepth.method.masked import masked_mean
from glassdepth.method.repair import is_right, is_seen_through, surface_loss, weighted_entropy
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.repair.core import Core
from glassdepth.training.examples import Batch, Examples
from glassdepth.training.feature_cache import CachedExamples
from glassdepth.training.optimizers import optimizer_of
from glassdepth.training.recipe import Recipe
from glassdepth.training.repair_examples import RepairExamples
from glassdepth.training.start import first_network

_FARTHEST_M = 50
_PICTURES = 8


@dataclass
class _Outcome:
    losses: dict[str, Tensor]
    disparity: Tensor
    """The readings as they are mended, with every hole filled."""


class _Objective(nn.Module):
    def __init__(self, core: Core) -> None:
        super().__init__()
        self.core = core

    def forward(self, batch: Batch) -> _Outcome:
        readings, truth, tom_mask = batch["readings"], batch["truth"].clamp(min=1 / _FARTHEST_M), batch["tom_mask"]
        given = readings[:, None], batch["pixels"], batch["predicted"][:, None], batch["chance"][:, None]
        found = self.core(*given).map(lambda maps: maps[:, 0])
        known, solid = readings > 0, batch["truth"] > 1 / _FARTHEST_M
        wrong = is_seen_through(readings, truth, tom_mask)
        # A wine glass counts nearly as much as a wall of mirrors.
        boost = (tom_mask.float().mean((1, 2), keepdim=True) + 0.01).rsqrt()
        weights = solid * (0.1 + 0.6 * ~known + boost * tom_mask * (0.3 + 0.7 * (wrong | ~known)))
        overruled = known & (found.overrule_logits > 0)
        changed = overruled | ~known
        judged = known * torch.where(tom_mask, boost.sqrt(), 1)
        losses = {
            "surface": surface_loss(found.surface, truth, weights),
            "trust": weighted_entropy(found.trust_logits, ~wrong, judged),
            "overrule": weighted_entropy(found.overrule_logits, wrong, judged),
            "surface_confidence": weighted_entropy(
                found.surface_logits, solid & is_right(found.surface.detach(), truth), 0.02 + 0.6 * changed
            ),
            "reading_confidence": weighted_entropy(found.reading_logits, is_right(readings, truth), 0.1 * known),
        }
        return _Outcome(losses, torch.where(changed, found.surface, readings))


class RepairTask:
    has_unused_weights = False

    def __init__(self, recipe: Recipe, checkpoint: Path | None, device: torch.device) -> None:
        model, _, self.recipe = first_network(recipe)
        if not isinstance(model, StagedNetwork) or "mask" not in resolve(recipe.start).spec.heads:
            raise GlassdepthError(f"{recipe.start}: repair learns from a glassdepth model that gives a mask")
        model.set_reader(None)
        model.set_heads({"mask": resolve(recipe.start).spec.heads["mask"]})
        self._model = model.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        core = load_repair_core(checkpoint) if checkpoint else Core()
        self.network = core.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.objective = _Objective(self.network).train()

    def examples(self, entries: Sequence[Entry], augment: bool) -> RepairExamples:
        frames = CachedExamples(Examples(entries, self.recipe, augment), self._model)
        return RepairExamples(frames, resolve(self.recipe.start).identity())

    def begin(self, _training: object) -> None:
        """Nothing comes before the first step."""

    def optimizer(self) -> torch.optim.Optimizer:
        return optimizer_of(list(self.network.parameters()), [], self.recipe)

    @torch.no_grad()
    def validate(self, batches: Iterable[Batch]) -> tuple[dict[str, float], np.ndarray]:
        rows: dict[str, list[float]] = {}
        pictures: list[list[np.ndarray]] = []
        for batch in batches:
            outcome, readings, truth = self.objective(batch), batch["readings"], batch["truth"]
            right, plain = is_right(outcome.disparity, truth).float(), ~batch["tom_mask"] & (truth > 1 / _FARTHEST_M)
            shares = {
                "tom/delta_1.05": (right, batch["tom_mask"]),
                "holes/delta_1.05": (right, plain & (readings == 0)),
                "readings/kept": ((outcome.disparity == readings).float(), plain & (readings > 0)),
            }
            scores = {name: masked_mean(*pair) for name, pair in shares.items() if pair[1].sum() > 100}
            for name, value in (scores | {f"loss/{name}": loss for name, loss in outcome.losses.items()}).items():
                rows.setdefault(name, []).append(value.item())
            if len(pictures) < _PICTURES:
                maps = [values[0].cpu().numpy() for values in (truth, readings, outcome.disparity)]
                pictures.append([colourise(values, display_range(maps[0])) for values in maps])
        return {name: float(np.mean(values)) for name, values in rows.items()}, contact_sheet(pictures)

    def save(self, folder: Path) -> None:
        save_repair_core(self.network, folder)
