"""From a seed to a finished frame, and from a range of seeds to a folder of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from glassdepth.datasets.frames import claim_folder, frame_path, write_frame
from glassdepth.datasets.packing import coarsen
from glassdepth.datasets.parallel import map_in_processes
from glassdepth.datasets.sample import Sample
from glassdepth.rendering.layers import trace_layers
from glassdepth.rendering.lighting import choose_lighting
from glassdepth.rendering.sensor import sensor_depth
from glassdepth.rendering.tracer import trace
from glassdepth.rendering.views import choose_size, choose_view
from glassdepth.rendering.world import World
from glassdepth.scenes.assets import Assets, find_assets
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.mixture import WEIGHTS, build_stage

RENDERER_VERSION = 2
"""Raise it with any change to what a seed shows, so that no folder mixes the two."""
VIEWS_PER_SCENE = 3
_DEPTH_BITS = 16
_COLOUR_BITS = 8
_SENSOR_BITS = 10
# BLAS's idle threads spin after each of our small products, which cost a quarter of a frame's time.
_one_blas_thread = threadpool_limits.wrap(limits=1, user_api="blas")


class Scene:
    @_one_blas_thread
    def __init__(self, number: int, assets: Assets, kind: str | None = None) -> None:
        """`kind` names a module of `scenes.kinds` to use instead of the mixture's choice."""
        self._assets = assets
        self.stage = build_stage(number, assets, kind)
        self.world = World(self.stage)

    @_one_blas_thread
    def render(self, seed: int, width: int, height: int, step_m: tuple[float, float, float] = (0, 0, 0)) -> Sample:
        """`step_m` moves the seed's camera along its own axes, to make a camera move."""
        view = choose_view(Dice((seed, "view")), self.stage, self.world, width, height)
        lighting = choose_lighting(Dice((seed, "lighting")), self.stage, self._assets, view.position)
        view = replace(view, position=view.position + view.to_world @ step_m)
        layers = trace_layers(self.world, view.position, view.to_world, view.camera.rays(width, height))
        colour = trace(self.world, view, lighting, layers.curved_glass, seed)
        return Sample(
            colour=coarsen(colour.clip(0, 2**15).astype(np.float16), _COLOUR_BITS),
            depth_m=coarsen(layers.depth_m, _DEPTH_BITS),
            tom_mask=layers.tom_mask,
            camera=view.camera,
            sensor_depth_m=coarsen(sensor_depth(layers, Dice((seed, "sensor")).rng), _SENSOR_BITS),
            normals=layers.normals,
            surface=layers.surface,
            behind_m=coarsen(layers.behind_m, _DEPTH_BITS),
        )


def scene_of(seed: int) -> int:
    return seed // VIEWS_PER_SCENE


def size_of(seed: int) -> tuple[int, int]:
    """The (width, height) of a seed's frame, where no size is asked for."""
    return choose_size(Dice((seed, "size")))


def seed_path(out: Path, seed: int) -> Path:
    return frame_path(out, f"scene{scene_of(seed):07d}", f"{seed:08d}")


_assets_at = cache(find_assets)


def _render_scene(
    seeds: list[int], out: Path, asset_paths: tuple[Path, ...], size: tuple[int, int] | None
) -> list[int]:
    scene = Scene(scene_of(seeds[0]), _assets_at(asset_paths))
    for seed in seeds:
        write_frame(seed_path(out, seed), scene.render(seed, *(size or size_of(seed))))
    return seeds


def render_frames(
    out: Path, seeds: range, asset_paths: Sequence[Path], size: tuple[int, int] | None, workers: int
) -> Iterator[int]:
    """Render the seeds that `out` lacks, in mixed sizes if `size` is None. Yields each once its frame is there."""
    assets = _assets_at(tuple(asset_paths)).record()
    sizes = list(size) if size else "mixed"
    claim_folder(out, {"renderer": RENDERER_VERSION, "size": sizes, "assets": assets, "mixture": WEIGHTS})
    missing = [seed for seed in seeds if not seed_path(out, seed).exists()]
    yield from set(seeds) - set(missing)
    scenes = [list(group) for _, group in groupby(missing, scene_of)]
    job = partial(_render_scene, out=out, asset_paths=tuple(asset_paths), size=size)
    # Building a scene is serial Python, so a process a core beats threads within one tracer.
    yield from chain.from_iterable(map_in_processes(job, scenes, workers))
