"""All of a scene's textures in one array, each followed by ever smaller copies for distant surfaces."""

from collections.abc import Callable, Iterable
from functools import cache

import cv2
import numpy as np

from glassdepth.rendering.backend import Lanes, dr, mi
from glassdepth.scenes.patterns import noise

_SMALLEST_PX = 4
_BLOCK = 16
"""Textures start at multiples of this many texels, which lets a float32 hold any start exactly."""
_BLANK = np.full((_SMALLEST_PX, _SMALLEST_PX, 4), 255, np.uint8)
_UNEVENNESS_PX = 512


def bilinear(x: Lanes, y: Lanes, value_at: Callable[[Lanes, Lanes], Lanes]) -> Lanes:
    """Interpolate among the four whole places around (x, y)."""
    left, top = dr.floor(x), dr.floor(y)
    column, row = mi.UInt32(mi.Int32(left)), mi.UInt32(mi.Int32(top))
    upper, lower = (dr.lerp(value_at(column, at), value_at(column + 1, at), x - left) for at in (row, row + 1))
    return dr.lerp(upper, lower, y - top)


@cache
def _unevenness() -> np.ndarray:
    """Three channels that tilt a normal, and one that stains."""
    rng = np.random.default_rng(0)
    fields = [noise(rng, falloff, size=_UNEVENNESS_PX) for falloff in (0.9, 0.9, 0.9, 1.25)]
    return (127.5 + 50 * np.dstack(fields)).clip(0, 255).astype(np.uint8)


def _levels(image: np.ndarray) -> list[np.ndarray]:
    levels = [image]
    while len(levels[-1]) > _SMALLEST_PX:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


class Atlas:
    def __init__(self, textures: Iterable[np.ndarray | None]) -> None:
        images = {id(image): image for image in (_unevenness(), _BLANK, *textures) if image is not None}
        self._places: dict[int, tuple[int, int]] = {}
        levels, start = [], 0
        for key, image in images.items():
            self._places[key] = start // _BLOCK, len(image)
            for level in _levels(image):
                levels.append(level.ravel())
                start += len(level) ** 2
        self._texels = mi.UInt32(np.concatenate(levels).view(np.uint32))

    def place(self, texture: np.ndarray | None) -> tuple[int, int]:
        """The `start` and `side` that `colour` takes."""
        return self._places[id(_BLANK if texture is None else texture)]

    def colour(self, start: Lanes, side: Lanes, uv: Lanes, blur: Lanes) -> Lanes:
        """Linear colour. `blur` is a pixel's size in repeats of the texture."""
        red, green, blue, _ = self._look_up(start, side, uv, blur)
        return dr.square(mi.Color3f(red, green, blue))

    def unevenness(self, uv: Lanes, blur: Lanes) -> tuple[Lanes, Lanes]:
        """A tilt and a stain, each within ±0.5, from noise that all materials share."""
        x, y, z, stain = self._look_up(mi.Float(0), mi.Float(_UNEVENNESS_PX), uv, blur) - 0.5
        return mi.Vector3f(x, y, z), stain

    def _look_up(self, start: Lanes, side: Lanes, uv: Lanes, blur: Lanes) -> Lanes:
        # A pixel's four samples already average two texels each way.
        level, full = mi.UInt32(dr.log2(dr.clip(0.7 * blur * side, 1, side))), mi.UInt32(side)
        # Bounded as an integer, which holds for a ray that has become NaN too.
        size = dr.maximum(full >> (level & 15), _SMALLEST_PX)
        first = mi.UInt32(start) * _BLOCK + (full * full - size * size) * 4 // 3

        def texel(column: Lanes, row: Lanes) -> Lanes:
            packed = dr.gather(mi.UInt32, self._texels, first + (row & (size - 1)) * size + (column & (size - 1)))
            return mi.Vector4f(*(mi.Float((packed >> shift) & 255) for shift in (0, 8, 16, 24)))

        return bilinear(uv.x * mi.Float(size) - 0.5, -uv.y * mi.Float(size) - 0.5, texel) / 255
