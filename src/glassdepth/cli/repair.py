from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import glassdepth
from glassdepth.cli import options
from glassdepth.errors import GlassdepthError


def repair(
    source: Annotated[
        Path, typer.Argument(help="A photo, a folder of them, or a ROS recording.", exists=True, show_default=False)
    ],
    out: options.OutFolder,
    depth: Annotated[
        Path | None,
        typer.Option(help="The sensor's map, or a folder of maps named or timed like the photos.", exists=True),
    ] = None,
    unit: options.DepthUnit = None,
    mask: Annotated[
        Path | None,
        typer.Option(help="A mask of glass and mirrors, or a folder, to use instead of the model's.", exists=True),
    ] = None,
    fill_all: Annotated[bool, typer.Option("--fill-all", help="Fill doubtful holes too.")] = False,
    steady: Annotated[
        bool | None, typer.Option(help="Steady consecutive frames over time.", show_default="in a recording")
    ] = None,
    colour_topic: Annotated[
        str | None, typer.Option("--colour-topic", "--color-topic", help="A recording's colour images.")
    ] = None,
    depth_topic: Annotated[str | None, typer.Option(help="A recording's depth, aligned to that colour.")] = None,
    formats: options.Formats = None,
    camera: options.CameraFile = None,
    field_of_view: options.FieldOfView = None,
    model: options.Model = None,
    variant: options.Variant = None,
    repairer: options.Repairer = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    trusted: Annotated[
        bool, typer.Option("--trust-depth", help="Repair even depth that does not look like the photo's.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Mend a depth camera's map on glass and mirrors.

    Example: glassdepth repair colour.png --depth depth.png --out out
    """
    from glassdepth.files.discovery import is_recording
    from glassdepth.inference.repair_jobs import Handling, repair_files, repair_recorded

    to = options.destination(out, formats, camera, field_of_view, overwrite)
    load = partial(glassdepth.load, model, device=device, variant=variant, precision=precision, repairer=repairer)
    handling = Handling(unit, trusted, fill_all, is_recording(source) if steady is None else steady)
    if is_recording(source):
        if depth or mask:
            raise GlassdepthError(
                "a recording holds its own depth, so it takes --depth-topic, and no --depth or --mask"
            )
        outcomes = repair_recorded(source, (colour_topic, depth_topic), handling, load, to)
    elif depth is None or colour_topic or depth_topic:
        raise GlassdepthError("a photo needs --depth, and only a recording (.bag, .mcap or .db3) has topics")
    else:
        outcomes = repair_files(source, depth, mask, handling, load, to)
    options.report_outcomes(outcomes, out)
