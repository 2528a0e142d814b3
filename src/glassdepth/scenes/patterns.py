"""Procedural textures. Each is fixed by its kind and a number, so that scenes can share them."""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from scipy import fft

from glassdepth.scenes.assets import as_texture
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.stage import TEXTURE_PX

VARIANTS = 64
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
    falloff, stretch = rng.uniform(1.3, 2.4), float(rng.choice([0.3, 1, 1, 3]))
    shares = np.exp(rng.uniform(1, 5) * np.dstack([noise(rng, falloff, stretch) for _ in range(5)]))
    return shares @ _colours(rng, 5) / shares.sum(2, keepdims=True)


def _bricks(rng: np.random.Generator) -> np.ndarray:
    """Twenty-four courses of eight, which are 75 mm by 225 mm in a repeat of 1.8 m."""
    row = (_V * 24).astype(int)
    across = (_U * 8 + row % 2 / 2) % 8
    shades = 0.8 - rng.uniform(0.1, 0.4) * rng.random((24, 8, 1)) + rng.normal(0, 0.03, (24, 8, 1)) * (1, 0, -0.5)
    mortar = ((_V * 24 % 1 < 0.14) | (across % 1 < 0.05))[..., None]
    face = shades[row, across.astype(int)] + 0.04 * noise(rng, 0.6)[..., None]
    return np.where(mortar, rng.choice([0.35, 0.95]), face)


def _grit(rng: np.random.Generator) -> np.ndarray:
    """Asphalt or gravel, perhaps cracked."""
    cracks = (np.abs(noise(rng, 1.7)) < 0.015) & (noise(rng, 2) > rng.uniform(0.3, 3))
    return 0.8 + rng.uniform(0.03, 0.1) * noise(rng, 0.1) + 0.025 * noise(rng, 1.2) - 0.3 * cracks


def _foliage(rng: np.random.Generator) -> np.ndarray:
    """Grass or leaves: fine shade, and broad patches that are drier."""
    dryness = rng.uniform(0.03, 0.1) * noise(rng, 1.2)[..., None] * (1, 0.3, 0.3)
    return 0.78 + dryness + rng.uniform(0.06, 0.14) * noise(rng, 0.5)[..., None]


def _boards(rng: np.random.Generator) -> np.ndarray:
    """Twelve overlapping rows, as of siding, shutters and roof tiles."""
    row, columns = (_V * 12).astype(int), rng.choice([1, 10])
    shade = 1 - 0.2 * rng.random((12, columns))[row, ((_U * columns + row % 2 / 2) % columns).astype(int)]
    return shade * np.minimum(0.45 + 3 * (_V * 12 % 1), 0.95) + 0.02 * noise(rng, 0.8)


def _page(rng: np.random.Generator) -> np.ndarray:
    """Lines of small print."""
    pitch = rng.choice([6, 8, 12])
    words = (rng.random((TEXTURE_PX, TEXTURE_PX)) < 0.6) & (noise(rng, 0.7) > -1)
    inked = words & (_V * TEXTURE_PX % pitch < pitch / 2) & (np.maximum(abs(_U - 0.5), abs(_V - 0.5)) < 0.42)
    return np.where(inked & (noise(rng, 2.5) < 1), 0.3, 0.97)


def _sign(rng: np.random.Generator) -> np.ndarray:
    """One word that fills the texture, to be stretched over a fascia."""
    ground = _colours(rng, 1)[0]
    image = Image.new("RGB", (TEXTURE_PX, 40), tuple((ground * 255).astype(int).tolist()))
    word = "".join(map(chr, rng.integers(65, 91, rng.integers(4, 11))))
    ImageDraw.Draw(image).text(
        (128, 20), word, "black" if ground.mean() > 0.55 else "white", anchor="mm", font_size=34, stroke_width=1
    )
    return np.asarray(image) / 255


def _markers(rng: np.random.Generator) -> np.ndarray:
    """A chequerboard or a fiducial marker, as lie about where robots work."""
    squares = np.pad(rng.random((4, 4)) < 0.5, 1) if rng.random() < 0.7 else np.indices((6, 6)).sum(0) % 2 == 0
    return np.kron(np.pad(squares, 1, constant_values=True), np.full((TEXTURE_PX // 8,) * 2, 0.85)) + 0.15


_MAKERS = [_plaster, _speckle, _marble, _wood, _planks, _tiles, _stripes, _blotches, _print, _weave, _scribbles]
_MAKERS += [_collage, _painting, _bricks, _grit, _foliage, _boards, _page, _sign, _markers]
PATTERNS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    maker.__name__.lstrip("_"): maker for maker in _MAKERS
}


@cache
def pattern(kind: str, variant: int) -> np.ndarray:
    values = PATTERNS[kind](Dice((kind, variant)).rng)
    return as_texture(Image.fromarray((values.clip(0, 1) * 255).astype(np.uint8)))
