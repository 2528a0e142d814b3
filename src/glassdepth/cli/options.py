"""Options and habits that several commands share. Like every module here, it imports nothing heavy at the top."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from glassdepth.errors import GlassdepthError, describe
from glassdepth.notices import announce, track

if TYPE_CHECKING:
    from glassdepth.files.discovery import Job
    from glassdepth.geometry.camera import Camera
    from glassdepth.inference.predictor import Predictor

OutFolder = Annotated[Path, typer.Option(help="Folder to write to.", file_okay=False, show_default=False)]
Model = Annotated[
    str | None,
    typer.Option(help="A hub id, a transformers folder, a training run or a .pth file.", show_default="bundled"),
]
Variant = Annotated[
    Literal["v1", "v2", "v2-metric-indoor", "v2-metric-outdoor"] | None, typer.Option(help="What a .pth file is.")
]
Base = Annotated[str | None, typer.Option(help="Keep this model's output, and mend it on glass and mirrors.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[
    Literal["auto", "float", "int8"], typer.Option(help="auto is int8 for the bundled model on an x86 CPU, else float.")
]
Formats = Annotated[
    list[str] | None,
    typer.Option("--format", help="What to write, separated by commas: npy, png16, exr, mask, preview, ply, glb."),
]
CameraFile = Annotated[Path | None, typer.Option("--camera", help="JSON with fx, fy, cx and cy in the photo's pixels.")]
FieldOfView = Annotated[
    float | None, typer.Option("--fov", min=1, max=170, help="Horizontal field of view in degrees.")
]
Workers = Annotated[int | None, typer.Option(min=1, help="Processes to use.", show_default="one a core")]


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)[x×](\d+)", text.lower())
    if not match or not all(16 <= int(side) <= 4096 for side in match.groups()):
        raise GlassdepthError(f"a size is WIDTHxHEIGHT with sides from 16 to 4096, such as 448x336, not {text!r}")
    return int(match[1]), int(match[2])


def camera_chooser(path: Path | None, field_of_view: float | None) -> Callable[[tuple[int, int]], "Camera | None"]:
    """From the two camera options to a function of a photo's size."""
    from glassdepth.files.settings import read_camera
    from glassdepth.geometry.camera import Camera

    if path and field_of_view:
        raise GlassdepthError("give --camera or --fov, not both")
    camera = read_camera(path) if path else None

    def choose(size: tuple[int, int]) -> Camera | None:
        if camera and not all(
            0.25 < centre / side < 0.75 for centre, side in zip((camera.cx, camera.cy), size, strict=True)
        ):
            raise GlassdepthError(
                f"cx and cy in {path} are far from the middle of {size[0]}×{size[1]}; are they for another size?"
            )
        return Camera.from_field_of_view(field_of_view, *size) if field_of_view else camera

    return choose


def print_error(message: str) -> None:
    typer.echo("error: " + " ".join(message.splitlines()), err=True)


def run_jobs(predictor: "Predictor", work: Callable[["Job"], None], jobs: Sequence["Job"], out: Path) -> None:
    """Do every job that can be done, name each that cannot, and exit with 1 if there was one."""
    failed = 0
    for job, outcome in track(predictor.overlapped(work, jobs), "Working", len(jobs)):
        if error := outcome.exception():
            if not isinstance(error, GlassdepthError | OSError | MemoryError):
                raise error
            print_error(f"{job.source}: {describe(error).removeprefix(f'{job.source}: ')}")
            failed += 1
    announce(f"Wrote results for {len(jobs) - failed} of {len(jobs)} to {out}")
    if failed:
        raise typer.Exit(1)
