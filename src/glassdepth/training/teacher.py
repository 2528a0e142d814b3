"""Distillation: a model on a small encoder starts from a larger one's decoder, and learns to say what that says."""

import torch
from torch import Tensor
from torch.nn import functional

from glassdepth.checkpoints.loading import load_for_engine
from glassdepth.checkpoints.source import resolve
from glassdepth.errors import GlassdepthError
from glassdepth.method.ssi import ssi_loss
from glassdepth.network.adapter import Mixer
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.heads.common import Merged
from glassdepth.network.preprocessing import PATCH_PX
from glassdepth.network.spec import Outputs
from glassdepth.training.examples import Batch, Examples, Key
from glassdepth.training.feature_cache import CachedExamples
from glassdepth.training.stored import StoredExamples

_FITTED_FRAMES = 400
_RIDGE = 0.03


def _at(maps: Tensor, size: torch.Size | tuple[int, ...]) -> Tensor:
    return functional.interpolate(maps.float(), tuple(size), mode="bilinear", antialias=True)


def teacher_losses(merged: Merged, outputs: Outputs[Tensor], batch: Batch) -> dict[str, Tensor]:
    """One an image."""
    got = outputs.named()
    disparity, logits = _at(batch["taught_maps"], got["disparity"].shape[1:]).unbind(1)
    entropy = functional.binary_cross_entropy_with_logits(got["tom_logits"], logits.sigmoid(), reduction="none")
    return {
        "teacher_features": (merged.named()["patches"].float() - batch["taught_patches"]).square().mean((1, 2, 3)),
        "teacher_outputs": ssi_loss(got["disparity"], disparity, disparity >= 0, "absolute") + entropy.mean((1, 2)),
    }


def _grid(frame: Batch) -> tuple[int, int]:
    return frame["pixels"].shape[1] // PATCH_PX, frame["pixels"].shape[2] // PATCH_PX


class TaughtExamples(StoredExamples):
    """A student's cached examples, with what the teacher makes of the same pictures at its size, up to `most_px`."""

    def __init__(self, own: CachedExamples, teacher: StagedNetwork, identity: object, most_px: float) -> None:
        examples, steps = own.examples, teacher.spec.preprocessing
        recipe = examples.recipe.model_copy(update={"size_px": min(most_px, steps.width, steps.height)})
        self.own, self.seen = own, CachedExamples(Examples(examples.entries, recipe, examples.augment), teacher)
        super().__init__("predictions", [(identity, recipe.size_px, path.name) for path in own.paths])

    def missing(self) -> list[int]:
        return sorted({*self.own.missing(), *super().missing()})

    def fill(self, index: int) -> None:
        self.own.fill(index)
        super().fill(index)

    def worked_out(self, index: int) -> Batch:
        grid, (_, merged, outputs) = _grid(self.own.read(index)), self.seen.answered(index)
        maps = torch.stack([outputs.named()[name] for name in ("disparity", "tom_logits")], 1)
        return {"taught_patches": _at(merged.named()["patches"], grid)[0].half(), "taught_maps": maps[0].half()}

    def __getitem__(self, key: Key) -> Batch:
        return self.own[key] | self.read(key[0])


def load_teacher(name: str, student: StagedNetwork) -> StagedNetwork:
    teacher = load_for_engine(resolve(name))
    shapes = [
        {key: value.shape for key, value in one.state_dict().items() if _is_shared(key)} for one in (teacher, student)
    ]
    if not (teacher.adapter and teacher.reader and shapes[0] == shapes[1]):
        raise GlassdepthError(f"teacher: {name} must have the adapter, the reader and the heads that the recipe builds")
    return teacher.to(student.device, memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def _is_shared(key: str) -> bool:
    """All but the encoder, and the first step away from it."""
    return not key.startswith("depth.backbone.") and key.split(".")[1] not in {"project", "centre", "gain"}


@torch.no_grad()
def inherit(student: StagedNetwork, teacher: StagedNetwork, examples: TaughtExamples) -> None:
    """Copy the decoder, and solve for the projections that feed it most nearly what the teacher's do."""
    student.load_state_dict(
        {key: value for key, value in teacher.state_dict().items() if _is_shared(key)}, strict=False
    )
    mixers = [[part for part in one.modules() if isinstance(part, Mixer)] for one in (student, teacher)]
    gram: Tensor | float = 0.0
    moments: Tensor | float = 0.0
    for index in range(0, len(examples), max(1, len(examples) // _FITTED_FRAMES)):
        frames = examples.own.filled(index), examples.seen.filled(index)
        own, seen = (frame["features"].float().to(student.device).split(1) for frame in frames)
        wanted = torch.cat([mixer.projected(seen) for mixer in mixers[1]], 2).mT.unflatten(2, _grid(frames[1]))
        given = functional.pad(mixers[0][0].standardised(own)[0], (0, 1), value=1)
        gram, moments = gram + given.T @ given, moments + given.T @ _at(wanted, _grid(frames[0]))[0].flatten(1).T
    assert isinstance(gram, Tensor) and isinstance(moments, Tensor)
    solved = torch.linalg.solve(gram + _RIDGE * gram[-1, -1] * torch.eye(len(gram), device=gram.device), moments).T
    for mixer, rows in zip(mixers[0], solved.split([one.project.out_features for one in mixers[0]]), strict=True):
        mixer.project.load_state_dict({"weight": rows[:, :-1], "bias": rows[:, -1]})
        mixer.centre, mixer.gain = mixers[0][0].centre.clone(), mixers[0][0].gain.clone()
