import os
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from glassdepth.choices import HypersimSplit
from glassdepth.cli import options
from glassdepth.errors import GlassdepthError
from glassdepth.extras import needs_extra
from glassdepth.notices import announce, track


def hypersim(
    out: options.OutFolder,
    split: Annotated[HypersimSplit, typer.Option(help="An official split, or all public frames.")] = "train",
    scenes: Annotated[
        list[str] | None, typer.Option("--scene", help="Only scenes that match, such as 'ai_001_*'; may be repeated.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(help="A folder of scenes or of their zips, or a mirror's URL.", show_default="Apple's server"),
    ] = None,
    metadata: Annotated[
        Path | None,
        typer.Option(help="A folder with the split and camera tables, or a clone of ml-hypersim.", exists=True),
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, max=1, help="Diffuse reflectance below which a pixel is ToM.")
    ] = 0.01,
    refine: Annotated[bool, typer.Option(help="Tell ToM from black paint by the residual and the labels.")] = True,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="State the size and stop.")] = False,
    workers: options.Workers = None,
) -> None:
    """Fetch the parts of Hypersim that training needs, and prepare them. Run it again to resume.

    Example: glassdepth hypersim --out hypersim --scene 'ai_001_*'
    """
    with needs_extra("datasets"):
        from glassdepth.datasets.hypersim.convert import MaskRule
        from glassdepth.datasets.hypersim.metadata import public_frames, ray_matrices
        from glassdepth.datasets.hypersim.prepare import FRAME_BYTES, PREPARED, Preparation
        from glassdepth.datasets.hypersim.remote import SCENES_URL
    from glassdepth.datasets.frames import list_frames
    from glassdepth.datasets.sheet import write_sheet

    preparation = Preparation(source or SCENES_URL, out, MaskRule(threshold, refine), ray_matrices(metadata))
    frames = preparation.choose(public_frames(split, metadata), scenes or ["*"])
    remaining = preparation.remaining(frames)
    most_gb = len(remaining) * FRAME_BYTES / 1e9
    announce(f"{len(remaining)} of {len(frames)} frames to prepare: at most {most_gb:.2f} GB on disk")
    if preparation.is_remote and remaining:
        announce(f"Reading the indexes of the zips at {preparation.source}")
        announce(f"{preparation.download_bytes(remaining) / 1e9:.3f} GB to download")
    if dry_run:
        return
    scene_count = len({frame.scene for frame in frames})
    outcomes = sum(
        track(preparation.run(frames, workers or os.process_cpu_count() or 1), "Preparing scenes", scene_count),
        Counter[str](),
    )
    prepared = outcomes.pop(PREPARED, 0)
    for reason, count in outcomes.most_common():
        typer.echo(f"Skipped {count}: {reason}")
    if not prepared:
        raise GlassdepthError("no frame could be prepared")
    typer.echo(f"Prepared {prepared} frames; check their masks in {write_sheet(list_frames(out), out)}")
