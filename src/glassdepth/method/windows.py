"""Statistics over the pixels around each pixel, of B×C×H×W maps."""

from torch import Tensor
from torch.nn import functional


def greatest_nearby(maps: Tensor, reach: int) -> Tensor:
    rows = functional.max_pool2d(maps, (2 * reach + 1, 1), 1, (reach, 0))
    return functional.max_pool2d(rows, (1, 2 * reach + 1), 1, (0, reach))


def span_nearby(maps: Tensor, reach: int) -> Tensor:
    return greatest_nearby(maps, reach) + greatest_nearby(-maps, reach)


def mean_nearby(maps: Tensor, reach: int) -> Tensor:
    return functional.avg_pool2d(maps, 2 * reach + 1, 1, reach, count_include_pad=False)


def resized(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear")
