from pathlib import Path
from typing import Annotated, Literal

import typer

import glassdepth
from glassdepth.cli import options


def submit(
    root: Annotated[
        Path, typer.Argument(help="A folder of Booster scenes; truth is not needed.", exists=True, show_default=False)
    ],
    challenge: Annotated[
        Literal["ntire2024", "ntire2025", "ntire2026", "tricky2024"], typer.Option(help="Whose format to write.")
    ],
    out: Annotated[Path, typer.Option(help="The zip to write.", dir_okay=False, show_default=False)],
    model: options.Model = None,
    variant: options.Variant = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Write the zip that a Booster challenge asks for. Nothing is uploaded.

    Example: glassdepth submit booster/val_mono --challenge ntire2025 --out entry.zip
    """
    from glassdepth.evaluation.submission import write_submission

    count = write_submission(
        root, glassdepth.load(model, device=device, variant=variant, precision=precision).predict, challenge, out
    )
    typer.echo(f"Wrote {count} depth maps to {out}")
