from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import glassdepth
from glassdepth.cli import options


def predict(
    inputs: Annotated[list[Path], typer.Argument(help="Photos, videos or folders of them.", show_default=False)],
    out: options.OutFolder,
    model: options.Model = None,
    variant: options.Variant = None,
    base: options.Base = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    detail: options.Detail = "normal",
    formats: options.Formats = None,
    bracket: Annotated[
        bool, typer.Option("--bracket", help="The photos are exposures of one view: fuse them first.")
    ] = False,
    near: options.Near = None,
    far: options.Far = None,
    distances: Annotated[Path | None, typer.Option(help="CSV of known points, with columns x, y and depth_m.")] = None,
    unit: Annotated[
        str | None, typer.Option(help="Of --near, --far and --distances: m, cm or mm.", show_default="m")
    ] = None,
    camera: options.CameraFile = None,
    field_of_view: options.FieldOfView = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write depth, disparity, a mask of glass and mirrors, and a preview.

    Example: glassdepth predict photo.jpg --out out
    """
    from glassdepth.inference.jobs import Anchors, predict_files

    to, anchors = (
        options.destination(out, formats, camera, field_of_view, overwrite),
        Anchors.read(distances, near, far, unit),
    )
    load = partial(
        glassdepth.load, model, device=device, variant=variant, base=base, precision=precision, detail=detail
    )
    options.report_outcomes(predict_files(inputs, load, to, anchors, bracket), out)
