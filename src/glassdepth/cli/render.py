import os
from pathlib import Path
from typing import Annotated

import typer

from glassdepth.cli import options
from glassdepth.errors import GlassdepthError
from glassdepth.extras import needs_extra
from glassdepth.notices import track


def render(
    out: options.OutFolder,
    frames: Annotated[int, typer.Option(min=1, max=10**7, help="How many frames.", show_default=False)],
    more_assets: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
    assets: Annotated[
        list[Path] | None, typer.Option(metavar="PATH...", help="Meshes, pictures and skies, or folders of them.")
    ] = None,
    first_seed: Annotated[
        int, typer.Option(min=0, max=2**31, help="The first frame's seed. Give each machine its own range.")
    ] = 0,
    size: Annotated[str | None, typer.Option(help="WIDTHxHEIGHT of every frame.", show_default="mixed")] = None,
    workers: options.Workers = None,
) -> None:
    """Path-trace rooms, table tops and streets with glass and mirrors, to train on. Run it again to resume.

    Example: glassdepth render --out renders --frames 1000 --assets my-meshes my-textures
    """
    if more_assets and not assets:
        raise GlassdepthError(f"unexpected argument {more_assets[0]}; assets follow --assets")
    with needs_extra("render"):
        from glassdepth.rendering.frames import render_frames
    from glassdepth.datasets.frames import list_frames
    from glassdepth.datasets.sheet import write_sheet

    seeds, paths = range(first_seed, first_seed + frames), [*(assets or []), *(more_assets or [])]
    rendered = render_frames(
        out,
        seeds,
        paths,
        options.parse_size(size) if size is not None else None,
        workers or os.process_cpu_count() or 1,
    )
    for _ in track(rendered, "Rendering", frames):
        pass
    entries = list_frames(out)
    typer.echo(f"{out} holds {len(entries)} frames; look at {write_sheet(entries, out)}")
