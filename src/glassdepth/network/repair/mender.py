"""Repair from end to end, at the sensor's size, so that engines and ONNX all run this one definition."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.method.windows import greatest_nearby, mean_nearby
from glassdepth.network.repair.core import Core
from glassdepth.network.repair.records import REPAIR_SIZE, Mended, Sensed

# A surface steeper than this between two of the core's pixels is an edge, and is not interpolated across.
_STEP = 1.06
# A reading that lies less than this behind the surface, or before it, is left alone.
_CLEARANCE = 0.99
_FAR_BEHIND = 0.85
# Training counts a pixel of glass or mirror about twice, which this takes back.
_LIKELY_WRONG = 2 / 3


def _picked(maps: Tensor, height: int, width: int) -> Tensor:
    """B×h×w resized by the nearest pixel's centre, which neither ONNX nor OpenVINO takes from `interpolate`."""
    for axis, count in ((2, width), (1, height)):
        centres = torch.arange(count, device=maps.device) + 0.5
        maps = maps.index_select(axis, (centres * maps.shape[axis] / count).long())
    return maps


def _blended(maps: Tensor, height: int, width: int) -> Tensor:
    """Resized bilinearly, an axis at a time. On one channel OpenVINO's own takes several times as long."""
    for axis, count in ((2, width), (1, height)):
        side = maps.shape[axis]
        places = ((torch.arange(count, device=maps.device) + 0.5) * side / count - 0.5).clamp(min=0)
        before, share = places.floor(), places - places.floor()
        first, second = (maps.index_select(axis, (before + step).clamp(max=side - 1).long()) for step in (0, 1))
        maps = first + (share if axis == 2 else share[:, None]) * (second - first)
    return maps


def _shrunk(readings: Tensor) -> Tensor:
    """A cell with any reading keeps one, unmixed: that in its middle if there is one."""
    width, height = REPAIR_SIZE
    padded = functional.pad(readings, (0, 1, 0, 1))
    pairs = torch.maximum(padded[:, 1:], padded[:, :-1])
    cells = _picked(torch.maximum(pairs[..., 1:], pairs[..., :-1]), 3 * height, 3 * width)
    middle = _picked(readings, height, width)
    return torch.where(
        middle > 0, middle, cells.reshape(-1, height, 3, 3 * width).amax(2).reshape(-1, height, width, 3).amax(3)
    )


def _at_steps(surface: Tensor) -> Tensor:
    """The side that each pixel at an edge lies on, and 0 elsewhere. Interpolating would hang a sheet in the air."""
    greatest, least = greatest_nearby(surface, 1), -greatest_nearby(-surface, 1)
    side = torch.where(2 * surface > greatest + least, greatest, least)
    bend = mean_nearby(surface, 1) / surface - 1
    at_step = (greatest > _STEP * least) & (greatest_nearby(bend.abs(), 1) > (_STEP - 1) / 4)
    is_between = (greatest > _STEP * surface) & (surface > _STEP * least)
    return torch.where(at_step, torch.where(is_between, side, surface), 0)


def _between_neighbours(kept: Tensor) -> Tensor:
    """For a gap of one pixel: the reading before it, in the direction in which the two around it differ least."""
    padded = functional.pad(kept, (1, 1, 1, 1))
    left, right, above, below = padded[:, 1:-1, :-2], padded[:, 1:-1, 2:], padded[:, :-2, 1:-1], padded[:, 2:, 1:-1]
    across, down = (torch.minimum(*pair) / (torch.maximum(*pair) + 1e-9) for pair in ((left, right), (above, below)))
    return torch.where(across > down, left, above * (down > 0))


class Mender(nn.Module):
    """Maps at the sensor's size have no axis of channels, or OpenVINO would work through them a pixel at a time."""

    def __init__(self, core: Core) -> None:
        super().__init__()
        self.core = core

    def forward(self, sensed: Sensed[Tensor]) -> Mended[Tensor]:
        known, size = sensed.sensor_m > 0, sensed.sensor_m.shape[1:]
        readings = torch.where(known, 1 / sensed.sensor_m.clamp(min=1e-6), 0)
        few = _shrunk(readings)[:, None]
        small = (
            functional.interpolate(maps, REPAIR_SIZE[::-1], mode="bilinear")
            for maps in (sensed.image, sensed.disparity[:, None], sensed.tom_mask[:, None])
        )
        found = self.core(few, *small)
        stepped = _picked(_at_steps(found.surface)[:, 0], *size)
        surface = torch.where(stepped > 0, stepped, _blended(found.surface[:, 0], *size))

        # Where a cell has no reading, what was said about it means nothing.
        doubt = torch.where(few > 0, found.overrule_logits.sigmoid() - _LIKELY_WRONG, 0)
        # A mirror's outline runs through cells. Beside one that is doubted, a reading behind every surface near is too.
        fringe = torch.where(greatest_nearby(doubt, 1) > 0, -_FAR_BEHIND * greatest_nearby(-found.surface, 1), 0)
        least = torch.where(_blended(doubt[:, 0], *size) > 0, _CLEARANCE * surface, _picked(fringe[:, 0], *size))
        is_kept = readings > least
        beside = _between_neighbours(readings * is_kept) * ~known

        of_surface = found.surface_logits.sigmoid()
        of_reading = torch.where(few > 0, found.reading_logits.sigmoid(), of_surface)
        of_reading = torch.maximum(of_reading, of_surface * ((few / found.surface - 1).abs() < 1 - _CLEARANCE))
        if_read, if_not = (_picked(shares[:, 0], *size) for shares in (of_reading, of_surface))
        # Even on an edge, a pixel between two readings is as likely to be on the side that it takes as not.
        confidence = torch.where(is_kept, if_read, torch.where(beside > 0, if_read.clamp(min=0.5), if_not))
        depth_m = torch.where(is_kept, sensed.sensor_m, 1 / torch.where(beside > 0, beside, surface))
        return Mended(depth_m, confidence, few[:, 0], found.fitted[:, 0])


def example_inputs(height: int = 60, width: int = 80) -> Sensed[Tensor]:
    """For tracing, and for checking a trace: a slope with a hole, and a patch that is read too far."""
    disparity = torch.linspace(0.3, 1, height)[None, :, None] + torch.linspace(0, 0.1, width)
    sensor_m, tom_mask = 1 / disparity, torch.zeros_like(disparity)
    sensor_m[:, 5:15, 5:15], tom_mask[:, 20:40, 30:60] = 0, 1
    image = disparity[:, None, ::2, ::2].repeat(1, 3, 1, 1)
    return Sensed(sensor_m * (1 + tom_mask), image, disparity[:, ::3, ::3].clone(), tom_mask[:, ::4, ::4].clone())
