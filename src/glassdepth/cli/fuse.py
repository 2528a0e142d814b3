import gc
import os
from pathlib import Path
from typing import Annotated

import typer

from glassdepth.cli import options


def fuse(
    exposures: Annotated[
        list[Path], typer.Argument(help="Shots of one view, or a folder of them.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(help="The picture to write.", dir_okay=False, show_default=False)],
    working_size: Annotated[
        int, typer.Option(min=64, max=2048, help="Shots with a longer side are shrunk to this.")
    ] = 1024,
    device: options.Device = "auto",
    overwrite: options.Overwrite = False,
) -> None:
    """Fuse a bracket of exposures into one picture.

    Example: glassdepth fuse dark.jpg middle.jpg bright.jpg --out fused.png
    """
    from glassdepth.inference.jobs import fuse_files

    # PyTorch's idle threads would spin on the cores that NNPACK's threads need.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    # Importing diffusers makes very many objects and no garbage.
    gc.disable()
    try:
        count = fuse_files(exposures, out, device, working_size, overwrite)
    finally:
        gc.enable()
    typer.echo(f"Fused {count} shots into {out}")
