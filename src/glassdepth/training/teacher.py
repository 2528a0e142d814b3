"""Distillation: a model on a small encoder starts from a larger one's decoder, and learns to say what that says."""

from collections.abc import Iterable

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
from glassdepth.network.spec import Inputs, Outputs

_RIDGE = 0.03


def _at(maps: Tensor, size: torch.Size | tuple[int, ...]) -> Tensor:
    return functional.interpolate(maps.float(), tuple(size), mode="bilinear", antialias=True)


def _grid(inputs: Inputs[Tensor]) -> tuple[int, int]:
    return inputs.pixels.shape[2] // PATCH_PX, inputs.pixels.shape[3] // PATCH_PX


def _decoder(network: StagedNetwork) -> dict[str, Tensor]:
    """All but the encoder, and the first step away from it."""
    return {
        key: value
        for key, value in network.state_dict().items()
        if not key.startswith("depth.backbone.") and key.split(".")[1] not in {"project", "centre", "gain"}
    }


class Teacher:
    """It sees the student's pictures, enlarged to its own size."""

    def __init__(self, name: str, student: StagedNetwork) -> None:
        self.network, self._student = load_for_engine(resolve(name)), student
        own, its = ({key: value.shape for key, value in _decoder(one).items()} for one in (self.network, student))
        if not (self.network.adapter and self.network.reader and own == its):
            raise GlassdepthError(
                f"teacher: {name} must have the adapter, the reader and the heads that the recipe builds"
            )
        self.network.to(student.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _enlarged(self, pixels: Tensor) -> Inputs[Tensor]:
        width, height = self.network.spec.preprocessing.network_size(pixels.shape[3], pixels.shape[2])
        return Inputs(_at(pixels, (height, width)))

    def losses(self, pixels: Tensor, merged: Merged, outputs: Outputs[Tensor]) -> dict[str, Tensor]:
        """One an image."""
        got, patches = outputs.named(), merged.named()["patches"].float()
        with torch.no_grad():
            seen = self.network.trunk(self._enlarged(pixels))
            said = self.network.read_out(seen).named()
        with torch.autocast(pixels.device.type, enabled=False):
            maps = torch.stack([said["disparity"], said["tom_logits"]], 1)
            disparity, logits = _at(maps, got["disparity"].shape[1:]).unbind(1)
            entropy = functional.binary_cross_entropy_with_logits(got["tom_logits"], logits.sigmoid(), reduction="none")
            shape = ssi_loss(got["disparity"], disparity, disparity >= 0, "absolute")
            gap = patches - _at(seen.named()["patches"], patches.shape[2:])
            return {"teacher_features": gap.square().mean((1, 2, 3)), "teacher_outputs": shape + entropy.mean((1, 2))}

    @torch.no_grad()
    def hand_down(self, pictures: Iterable[Tensor]) -> None:
        """Copy the decoder, and solve for the projections that feed it most nearly what the teacher's do."""
        student, teacher = self._student, self.network
        student.load_state_dict(_decoder(teacher), strict=False)
        mixers = [[part for part in one.modules() if isinstance(part, Mixer)] for one in (student, teacher)]
        gram: Tensor | float = 0.0
        moments: Tensor | float = 0.0
        for pixels in pictures:
            own, large = Inputs(pixels), self._enlarged(pixels)
            seen = teacher.encode(large)
            wanted = torch.cat([mixer.projected(seen) for mixer in mixers[1]], 2).mT.unflatten(2, _grid(large))
            given = functional.pad(mixers[0][0].standardised(student.encode(own)).flatten(0, 1), (0, 1), value=1)
            gram = gram + given.T @ given
            moments = moments + given.T @ _at(wanted, _grid(own)).permute(0, 2, 3, 1).flatten(0, 2)
        assert isinstance(gram, Tensor) and isinstance(moments, Tensor)
        ridge = _RIDGE * gram[-1, -1] * torch.eye(len(gram), device=gram.device)
        solved = torch.linalg.solve(gram + ridge, moments).T
        for mixer, rows in zip(mixers[0], solved.split([one.project.out_features for one in mixers[0]]), strict=True):
            mixer.project.load_state_dict({"weight": rows[:, :-1], "bias": rows[:, -1]})
            mixer.centre, mixer.gain = mixers[0][0].centre.clone(), mixers[0][0].gain.clone()
