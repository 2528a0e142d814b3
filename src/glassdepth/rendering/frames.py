"""From a seed to a finished frame, and from a range of seeds to a folder of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, groupby
from pathlib import Path

import numpy as np

from glassdepth.datasets.frames import claim_folder, frame_path, write_frame
from glassdepth.datasets.parallel import map_in_processes
from glassdepth.datasets.sample import Sample
from glassdepth.rendering.assets import Assets, find_assets
from glassdepth.rendering.kit import Kit, Style
from glassdepth.rendering.layout import build_stage
from glassdepth.rendering.sensor import sensor_depth
from glassdepth.rendering.tracer import trace
from glassdepth.rendering.views import choose_lighting, choose_view
from glassdepth.rendering.world import World

VIEWS_PER_SCENE = 3
SKY_DEPTH_M = 1000.0


class Scene:
    def __init__(self, number: int, assets: Assets, style: Style = "plain") -> None:
        self._kit = Kit(np.random.default_rng([0, number]), assets, style)
        self.stage = build_stage(self._kit)
        self.world = World(self.stage)

    def render(self, seed: int, width: int, height: int, step_m: tuple[float, float, float] = (0, 0, 0)) -> Sample:
        """`step_m` moves the seed's camera along its own axes, to make a camera move."""
        kit = replace(self._kit, rng=np.random.default_rng([1, seed]))
        view = choose_view(kit, self.stage, self.world, width, height)
        view = replace(view, position=view.position + view.to_world @ step_m)
        colour = trace(self.world, view, choose_lighting(kit, self.stage), width, height, seed)
        # The rays have z = 1 in the camera's axes, so distance in multiples of them is depth along the optical axis.
        rays = view.camera.rays(width, height) @ view.to_world.T
        depth_m, tom_mask = (
            maps.reshape(height, width) for maps in self.world.first_surface(view.position, rays.reshape(-1, 3))
        )
        sensor_m = sensor_depth(self.world, view.position, rays, kit.rng)
        return Sample(colour, np.where(depth_m > 0, depth_m, np.float32(SKY_DEPTH_M)), tom_mask, view.camera, sensor_m)


def scene_of(seed: int) -> int:
    return seed // VIEWS_PER_SCENE


def seed_path(out: Path, seed: int) -> Path:
    return frame_path(out, f"scene{scene_of(seed):07d}", f"{seed:08d}")


_assets_at = cache(find_assets)


def _render_scene(
    seeds: list[int], out: Path, asset_paths: tuple[Path, ...], size: tuple[int, int], style: Style
) -> list[int]:
    scene = Scene(scene_of(seeds[0]), _assets_at(asset_paths), style)
    for seed in seeds:
        write_frame(seed_path(out, seed), scene.render(seed, *size))
    return seeds


def render_frames(
    out: Path, seeds: range, asset_paths: Sequence[Path], size: tuple[int, int], workers: int, style: Style = "plain"
) -> Iterator[int]:
    """Render the seeds that `out` lacks. Yields each seed once its frame is there."""
    assets = _assets_at(tuple(asset_paths))
    counts = {kind: len(found) for kind, found in vars(assets).items()}
    claim_folder(out, {"size": list(size), "assets": counts, **({} if style == "plain" else {style: True})})
    missing = [seed for seed in seeds if not seed_path(out, seed).exists()]
    yield from set(seeds) - set(missing)
    scenes = [list(group) for _, group in groupby(missing, scene_of)]
    job = partial(_render_scene, out=out, asset_paths=tuple(asset_paths), size=size, style=style)
    # Building a scene is serial Python, so a process a core beats threads within one tracer.
    yield from chain.from_iterable(map_in_processes(job, scenes, workers))
