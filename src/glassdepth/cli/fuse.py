import gc
import os
from pathlib import Path
from typing import Annotated

import typer

from glassdepth.cli import options
from glassdepth.errors import GlassdepthError


def fuse(
    exposures: Annotated[
        list[Path], typer.Argument(help="Shots of one view, or a folder of them.", show_default=False)
    ],
    out: Annotated[Path, typer.Option(help="The picture to write.", dir_okay=False, show_default=False)],
    working_size: Annotated[
        int, typer.Option(min=64, max=2048, help="Shots with a longer side are shrunk to this.")
    ] = 1024,
    device: options.Device = "auto",
) -> None:
    """Fuse a bracket of exposures into one picture.

    Example: glassdepth fuse dark.jpg middle.jpg bright.jpg --out fused.png
    """
    from glassdepth.files.discovery import is_signed, plan_jobs
    from glassdepth.files.maps import check_picture_suffix, write_picture
    from glassdepth.files.photos import PHOTO_SUFFIXES
    from glassdepth.inference import fusion

    check_picture_suffix(out)
    shots = [job.source for job in plan_jobs(exposures, out.parent, PHOTO_SUFFIXES)]
    others = [shot for shot in shots if shot.resolve() != out.resolve()]
    if others != shots and not is_signed(out):
        raise GlassdepthError(f"{out}: is one of the shots; choose another --out")
    # PyTorch's idle threads would spin on the cores that NNPACK's threads need.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    # Importing diffusers makes very many objects and no garbage.
    gc.disable()
    try:
        write_picture(out, fusion.fuse(others, device, working_size).pixels)
    finally:
        gc.enable()
    typer.echo(f"Fused {len(others)} shots into {out}")
