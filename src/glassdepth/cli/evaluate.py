from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import glassdepth
from glassdepth.choices import Alignment, DatasetLayout, Quantity
from glassdepth.cli import options


def evaluate(
    root: Annotated[
        Path, typer.Argument(help="The data set's folder.", exists=True, file_okay=False, show_default=False)
    ],
    dataset: Annotated[DatasetLayout, typer.Option(help="Its layout and protocol.")] = "folder",
    models: Annotated[
        list[str] | None, typer.Option("--model", help="A model to score; may be repeated.", show_default="bundled")
    ] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(help="A folder of maps to score; may be repeated.", exists=True)
    ] = None,
    predictions_are: Annotated[Quantity, typer.Option(help="What those maps hold.")] = "disparity",
    predictions_unit: Annotated[str | None, typer.Option(help="As --unit, for maps of depth.")] = None,
    unit: options.DepthUnit = None,
    align: Annotated[Alignment, typer.Option(help="Where scale and shift are fitted.")] = "disparity",
    max_depth: Annotated[
        float, typer.Option(min=0.01, help="Metres to which predictions are clamped and truth is used.")
    ] = 10.0,
    right_camera: Annotated[
        bool, typer.Option("--right-camera", help="Booster: add the right images that have truth.")
    ] = False,
    fuse: Annotated[
        bool, typer.Option("--fuse", help="Booster: predict from the fusion of each scene's illuminations.")
    ] = False,
    test_only: Annotated[bool, typer.Option("--test-only", help="Mirror3D: its 55 test frames, not all 125.")] = False,
    repair: Annotated[
        bool, typer.Option("--repair", help="Score repair of the sensor's depth, unaligned, beside two baselines.")
    ] = False,
    hide_camera: Annotated[
        bool, typer.Option("--hide-camera", help="Make models estimate the focal length even where it is known.")
    ] = False,
    json_file: Annotated[Path | None, typer.Option("--json", help="Write everything, image by image.")] = None,
    csv_file: Annotated[Path | None, typer.Option("--csv", help="Write the table for a spreadsheet.")] = None,
    markdown_file: Annotated[Path | None, typer.Option("--markdown", help="Write the table as it is printed.")] = None,
    html_file: Annotated[Path | None, typer.Option("--html", help="Write a report with the worst images.")] = None,
    variant: options.Variant = None,
    base: options.Base = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    detail: options.Detail = "normal",
    overwrite: options.Overwrite = False,
) -> None:
    """Score models or saved predictions on all pixels, on glass and mirrors (ToM), and on the others.

    Example: glassdepth evaluate my-data --json scores.json
    """
    from glassdepth.evaluation import report
    from glassdepth.evaluation.protocol import Protocol
    from glassdepth.evaluation.run import Data, Lineup, run_evaluation

    load = partial(glassdepth.load, device=device, variant=variant, base=base, precision=precision, detail=detail)
    loaders = [partial(load, name) for name in models or ([] if predictions else [""])]
    files = {"json": json_file, "csv": csv_file, "markdown": markdown_file, "html": html_file}
    content = run_evaluation(
        Data(root, unit, right_camera, test_only),
        Lineup(loaders, predictions or [], predictions_are, predictions_unit, fuse, repair, hide_camera),
        Protocol(dataset, "none" if repair else align, max_depth),
        {kind: path for kind, path in files.items() if path},
        overwrite,
    )
    typer.echo("\n".join([report.to_markdown(report.main_table(content["models"])), *report.remarks(content)]))
