from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import glassdepth
from glassdepth.cli import options


def repair(
    photos: Annotated[Path, typer.Argument(help="A photo or a folder of them.", exists=True, show_default=False)],
    depth: Annotated[
        Path, typer.Option(help="The sensor's map, or a folder of maps named or timed like the photos.", exists=True)
    ],
    out: options.OutFolder,
    unit: options.DepthUnit = None,
    mask: Annotated[
        Path | None,
        typer.Option(help="A mask of glass and mirrors, or a folder, to use instead of the model's.", exists=True),
    ] = None,
    formats: options.Formats = None,
    camera: options.CameraFile = None,
    field_of_view: options.FieldOfView = None,
    model: options.Model = None,
    variant: options.Variant = None,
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
    from glassdepth.inference.jobs import Sensor, repair_files

    to = options.destination(out, formats, camera, field_of_view, overwrite)
    load = partial(glassdepth.load, model, device=device, variant=variant, precision=precision)
    options.report_outcomes(repair_files(photos, Sensor(depth, mask, unit, trusted), load, to), out)
