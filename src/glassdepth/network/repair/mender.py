"""Repair from end to end, at the sensor's size, so that engines and ONNX all run this one definition."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from glassdepth.method.windows import greatest_nearby, mean_nearby, resized
from glassdepth.network.repair.core import Core
from glassdepth.network.repair.records import REPAIR_SIZE, Mended, Sensed

# A surface steeper than this between two of the core's pixels is an edge, and is not interpolated across.
_STEP = 1.06
# A reading that lies less than this behind the surface, or before it, is left alone.
_CLEARANCE = 0.99


def _picked(maps: Tensor, height: int, width: int) -> Tensor:
    """Resized by the nearest pixel's centre, which neither ONNX nor OpenVINO takes from `interpolate`."""
    for axis, count in ((2, height), (3, width)):
        centres = torch.arange(count, device=maps.device) + 0.5
        maps = maps.index_select(axis, (centres * maps.shape[axis] / count).long())
    return maps


def _shrunk(readings: Tensor) -> Tensor:
    """A cell with any reading keeps one, unmixed: that in its middle if there is one."""
    width, height = REPAIR_SIZE
    cells = _picked(functional.max_pool2d(readings, 2, ceil_mode=True), 3 * height, 3 * width)
    middle = _picked(readings, height, width)
    return torch.where(middle > 0, middle, functional.max_pool2d(cells, 3))


def _enlarged_surface(surface: Tensor, like: Tensor) -> Tensor:
    """Interpolating across an edge would hang a sheet of points in the air behind it."""
    greatest, least = greatest_nearby(surface, 1), -greatest_nearby(-surface, 1)
    side = torch.where(2 * surface > greatest + least, greatest, least)
    bend = mean_nearby(surface, 1) / surface - 1
    at_step = (greatest > _STEP * least) & (greatest_nearby(bend.abs(), 1) > (_STEP - 1) / 4)
    is_between = (greatest > _STEP * surface) & (surface > _STEP * least)
    stepped = torch.where(at_step, torch.where(is_between, side, surface), 0)
    stepped = _picked(stepped, like.shape[2], like.shape[3])
    return torch.where(stepped > 0, stepped, resized(surface, like))


def _between_neighbours(kept: Tensor) -> Tensor:
    """For a gap of one pixel: the reading before it, in the direction in which the two around it differ least."""
    padded = functional.pad(kept, (1, 1, 1, 1))
    left, right, above, below = (
        padded[..., 1:-1, :-2],
        padded[..., 1:-1, 2:],
        padded[..., :-2, 1:-1],
        padded[..., 2:, 1:-1],
    )
    across, down = (torch.minimum(*pair) / (torch.maximum(*pair) + 1e-9) for pair in ((left, right), (above, below)))
    return torch.where(across > down, left, above * (down > 0))


class Mender(nn.Module):
    def __init__(self, core: Core) -> None:
        super().__init__()
        self.core = core

    def forward(self, sensed: Sensed[Tensor]) -> Mended[Tensor]:
        sensor_m = sensed.sensor_m[:, None]
        known = sensor_m > 0
        readings = torch.where(known, 1 / sensor_m.clamp(min=1e-6), 0)
        few = _shrunk(readings)
        small = (
            functional.interpolate(maps, REPAIR_SIZE[::-1], mode="bilinear")
            for maps in (sensed.image, sensed.disparity[:, None], sensed.tom_mask[:, None])
        )
        found = self.core(few, *small)
        surface = _enlarged_surface(found.surface, readings)
        # Where a cell has no reading, what was said about it means nothing.
        doubt = resized(torch.where(few > 0, found.overrule_logits.sigmoid() - 0.5, 0), readings)
        is_kept = known & ((doubt <= 0) | (readings > _CLEARANCE * surface))
        beside = _between_neighbours(readings * is_kept)
        is_pinhole = ~known & (beside > 0)
        of_surface = found.surface_logits.sigmoid()
        of_reading = torch.where(few > 0, found.reading_logits.sigmoid(), of_surface)
        of_reading = torch.maximum(of_reading, of_surface * ((few / found.surface - 1).abs() < 1 - _CLEARANCE))
        confidence = torch.where(is_kept | is_pinhole, resized(of_reading, readings), resized(of_surface, readings))
        mended = Mended(
            torch.where(is_kept, sensor_m, 1 / torch.where(is_pinhole, beside, surface)), confidence, few, found.fitted
        )
        return mended.map(lambda maps: maps[:, 0])  # type: ignore[no-any-return]


def example_inputs(height: int = 60, width: int = 80) -> Sensed[Tensor]:
    """For tracing, and for checking a trace: a slope with a hole, and a patch that is read too far."""
    disparity = torch.linspace(0.3, 1, height)[None, :, None] + torch.linspace(0, 0.1, width)
    sensor_m, tom_mask = 1 / disparity, torch.zeros_like(disparity)
    sensor_m[:, 5:15, 5:15], tom_mask[:, 20:40, 30:60] = 0, 1
    image = disparity[:, None, ::2, ::2].repeat(1, 3, 1, 1)
    return Sensed(sensor_m * (1 + tom_mask), image, disparity[:, ::3, ::3].clone(), tom_mask[:, ::4, ::4].clone())
