from pathlib import Path
from typing import Annotated

import typer

import glassdepth
from glassdepth.choices import Challenge
from glassdepth.cli import options


def submit(
    root: Annotated[
        Path, typer.Argument(help="A folder of Booster scenes; truth is not needed.", exists=True, show_default=False)
    ],
    challenge: Annotated[Challenge, typer.Option(help="Whose format to write.")],
    out: Annotated[Path, typer.Option(help="The zip to write.", dir_okay=False, show_default=False)],
    model: options.Model = None,
    variant: options.Variant = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    near: options.Near = None,
    far: options.Far = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the zip that a Booster challenge asks for. Nothing is uploaded.

    Example: glassdepth submit booster/val_mono --challenge ntire2025 --near 0.5 --far 2 --out entry.zip
    """
    from glassdepth.evaluation.submission import write_submission

    predictor = glassdepth.load(model, device=device, variant=variant, precision=precision)
    count = write_submission(root, predictor, challenge, out, (near, far) if near and far else None, overwrite)
    typer.echo(f"Wrote {count} depth maps to {out}")
