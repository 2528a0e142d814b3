"""Procedural textures. Each is fixed by its kind and a number, so that scenes can share them."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from scipy import fft

from glassdepth.rendering.assets import as_texture
from glassdepth.rendering.stage import TEXTURE_PX

VARIANTS = 48
_V, _U = np.mgrid[:TEXTURE_PX, :TEXTURE_PX] / TEXTURE_PX


def noise(rng: np.random.Generator, falloff: float, stretch: float = 1.0, size: int = TEXTURE_PX) -> np.ndarray:
    """Repeating noise of unit deviation. A larger `falloff` is smoother."""
    frequency = np.hypot(fft.fftfreq(size)[:, None], stretch * fft.rfftfreq(size)) + 1 / size
    field = fft.irfft2(fft.rfft2(rng.normal(size=(size, size))) / frequency**falloff)
    return (field - field.mean()) / field.std()


def _colours(rng: np.random.Generator, count: int) -> np.ndarray:
    grey = rng.uniform(0.1, 1, (count, 1))
    return (grey + rng.uniform(0.03, 0.3) * rng.normal(size=(count, 3))).clip(0.03, 1)


def _plaster(rng: np.random.Generator) -> np.ndarray:
    return 0.95 + rng.uniform(0.004, 0.025) * noise(rng, rng.uniform(0.3, 1.5))


def _speckle(rng: np.random.Generator) -> np.ndarray:
    return 0.8 + rng.uniform(0.03, 0.16) * noise(rng, rng.uniform(0.2, 1.2))


def _marble(rng: np.random.Generator) -> np.ndarray:
    return 0.92 - rng.uniform(0.1, 0.5) * np.exp(-3 * np.abs(noise(rng, 1.7))) + 0.03 * noise(rng, 1)


def _wood(rng: np.random.Generator) -> np.ndarray:
    grain = 0.85 + rng.uniform(0.02, 0.1) * noise(rng, 1.0, stretch=rng.uniform(8, 30))
    return grain if rng.random() < 0.5 else grain.T


def _planks(rng: np.random.Generator) -> np.ndarray:
    rows = rng.integers(6, 16)
    row = (_V * rows).astype(int)
    along = (_U + rng.random(rows)[row]) % 1
    shade = 1 - rng.uniform(0.05, 0.3) * rng.random((rows, 2))[row, (along * 2).astype(int)]
    seams = np.where(_V * rows % 1 < 0.05, rng.uniform(0.5, 1), 1)
    return shade * seams * (0.9 + 0.05 * noise(rng, 1.0, stretch=15))


def _tiles(rng: np.random.Generator) -> np.ndarray:
    rows = rng.choice([2, 4, 4, 6, 8])
    columns, row = rows // rng.choice([1, 1, 2]), (_V * rows).astype(int)
    across = (_U * columns + (row % 2) * rng.choice([0, 0, 0.5])) % columns
    shade = 1 - rng.uniform(0, 0.5) ** 2 * rng.random((rows, columns))[row, across.astype(int)]
    grout = (_V * rows % 1 < rows / 130) | (across % 1 < columns / 130)
    return np.where(grout, rng.uniform(0.4, 1), shade * (_marble(rng) if rng.random() < 0.5 else 0.92))


def _stripes(rng: np.random.Generator) -> np.ndarray:
    count = int(rng.integers(2, 9))
    bands = _colours(rng, count)[(_U * count * rng.integers(1, 4)).astype(int) % count]
    return bands if rng.random() < 0.6 else (bands + bands.transpose(1, 0, 2)) / 2


def _blotches(rng: np.random.Generator) -> np.ndarray:
    field = noise(rng, rng.uniform(1.6, 2.4))
    if rng.random() < 0.6:
        quarter = field[::2, ::2]
        field = np.block([[quarter, quarter[:, ::-1]], [quarter[::-1], quarter[::-1, ::-1]]])
    count = int(rng.integers(2, 6))
    return _colours(rng, count)[np.floor(field * rng.uniform(0.7, 2.5)).astype(int) % count]


def _print(rng: np.random.Generator) -> np.ndarray:
    """Shapes and lettering, as on posters and packets."""
    inks = [tuple(colour) for colour in (_colours(rng, 8) * 255).astype(int).tolist()]
    image = Image.new("RGB", (TEXTURE_PX, TEXTURE_PX), inks[0] if rng.random() < 0.6 else (240, 240, 235))
    draw = ImageDraw.Draw(image)
    for _ in range(rng.integers(2, 14)):
        corners = np.sort(rng.integers(0, TEXTURE_PX, (2, 2)), axis=0).ravel().tolist()
        (draw.ellipse if rng.random() < 0.4 else draw.rectangle)(corners, fill=inks[rng.integers(8)])
    for _ in range(rng.integers(0, 10)):
        word = "".join(map(chr, rng.integers(65, 91, 10)))
        place = (int(rng.integers(0, 90)), int(rng.integers(0, 240)))
        draw.text(place, word, fill=inks[rng.integers(8)], font_size=int(rng.integers(10, 44)))
    return np.asarray(image) / 255


def _weave(rng: np.random.Generator) -> np.ndarray:
    """Threads, with dark holes between them."""
    waves = np.cos(2 * np.pi * rng.integers(10, 28) * np.stack([_U, _V]))
    return (1 - 2 * (waves.min(0) - rng.uniform(-0.7, 0)).clip(0)).clip(0)


def _scribbles(rng: np.random.Generator) -> np.ndarray:
    strokes = (np.abs(noise(rng, 1.3)) < 0.08) & (noise(rng, 2) > rng.uniform(0.3, 3))
    return np.where(strokes[..., None], _colours(rng, 1) / 2, 1.0)


def _collage(rng: np.random.Generator) -> np.ndarray:
    """Many small rectangles, as of notes, snapshots, spines and packets."""
    sheet, largest = np.ones((TEXTURE_PX, TEXTURE_PX, 1)) * _colours(rng, 1), rng.integers(15, 70)
    for colour in _colours(rng, int(rng.uniform(1, 8) * (TEXTURE_PX / largest) ** 2)):
        (top, left), (height, width) = rng.integers(0, TEXTURE_PX, 2), rng.integers(3, largest, 2)
        sheet[top : top + height, left : left + width] = colour
    return sheet * (1 + rng.uniform(0, 0.15) * noise(rng, 1))[..., None]


def _painting(rng: np.random.Generator) -> np.ndarray:
    """Soft fields of colour, which resemble a blurred reflection."""
    falloff, stretch = rng.uniform(1.3, 2.4), rng.choice([0.3, 1, 1, 3])
    shares = np.exp(rng.uniform(1, 5) * np.dstack([noise(rng, falloff, stretch) for _ in range(5)]))
    return shares @ _colours(rng, 5) / shares.sum(2, keepdims=True)


# A maker's place in this list seeds it, so new ones go at the end.
_MAKERS = [_plaster, _speckle, _marble, _wood, _planks, _tiles, _stripes, _blotches, _print]
_MAKERS += [_weave, _scribbles, _collage, _painting]
PATTERNS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    maker.__name__.lstrip("_"): maker for maker in _MAKERS
}


@cache
def pattern(kind: str, variant: int) -> np.ndarray:
    values = PATTERNS[kind](np.random.default_rng([list(PATTERNS).index(kind), variant]))
    return as_texture(Image.fromarray((values.clip(0, 1) * 255).astype(np.uint8)))
