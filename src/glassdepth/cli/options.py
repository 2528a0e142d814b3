"""Options and habits that several commands share. Like every module here, it imports nothing heavy at the top."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from glassdepth import choices
from glassdepth.errors import GlassdepthError
from glassdepth.notices import announce

if TYPE_CHECKING:
    from glassdepth.inference.jobs import Destination, Outcome

OutFolder = Annotated[Path, typer.Option(help="Folder to write to.", file_okay=False, show_default=False)]
Model = Annotated[
    str | None,
    typer.Option(
        help="glassdepth-small for speed, a hub id, a transformers folder, a run or a .pth file.",
        show_default="glassdepth-base",
    ),
]
Variant = Annotated[choices.Variant | None, typer.Option(help="What a .pth file is, or what an unknown model gives.")]
Base = Annotated[str | None, typer.Option(help="Keep this model's output, and mend it on glass and mirrors.")]
Repairer = Annotated[Path | None, typer.Option(help="A run that trained a repair network.", show_default="bundled")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[
    choices.Precision, typer.Option(help="auto is int8 for the bundled models on an x86 CPU, else float.")
]
Detail = Annotated[choices.Detail, typer.Option(help="high finds thinner things, in about eight times as long.")]
Formats = Annotated[
    list[str] | None,
    typer.Option("--format", help=f"What to write, separated by commas: {', '.join(get_args(choices.Format))}."),
]
CameraFile = Annotated[
    Path | None,
    typer.Option("--camera", help="JSON with fx, fy, cx and cy, or a ROS, Open3D or RealSense camera file."),
]
FieldOfView = Annotated[
    float | None, typer.Option("--fov", min=1, max=170, help="Horizontal field of view in degrees.")
]
DepthUnit = Annotated[
    str | None,
    typer.Option(
        "--unit",
        "--depth-scale",
        help="Of the depth maps: m, cm, mm, or the counts in a metre, such as 5000.",
        show_default="mm if integers, else m",
    ),
]
Near = Annotated[float | None, typer.Option(help="Metres to the nearest things in view; needs --far.")]
Far = Annotated[float | None, typer.Option(help="Metres to the farthest things in view; needs --near.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace files that glassdepth did not write, and redo finished work.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use.", show_default="one a core")]


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[x×](\d+)", text.lower())
    if not match or not all(16 <= int(side) <= 4096 for side in match.groups()):
        raise GlassdepthError(f"a size is WIDTHxHEIGHT with sides from 16 to 4096, such as 448x336, not {text!r}")
    return int(match[1]), int(match[2])


def destination(
    out: Path, formats: list[str] | None, camera: Path | None, field_of_view: float | None, overwrite: bool
) -> Destination:
    from glassdepth.inference.jobs import Destination
    from glassdepth.inference.outputs import CameraChoice, parse_formats

    return Destination(out, parse_formats(formats or []), CameraChoice.read(camera, field_of_view), overwrite)


def print_error(message: str) -> None:
    typer.echo("error: " + " ".join(message.splitlines()), err=True)


def report_outcomes(outcomes: Iterable[Outcome], out: Path) -> None:
    """Name each job that could not be done, and exit with 1 if there was one."""
    total = failed = skipped = 0
    for outcome in outcomes:
        total, failed, skipped = total + 1, failed + bool(outcome.fault), skipped + outcome.was_done
        if outcome.fault:
            print_error(outcome.fault)
        elif outcome.remark:
            typer.echo(outcome.remark)
    announce(
        f"Wrote results for {total - failed} of {total} to {out}" + f" ({skipped} were there already)" * bool(skipped)
    )
    if failed:
        raise typer.Exit(1)
