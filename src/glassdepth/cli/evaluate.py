from pathlib import Path
from typing import Annotated, Literal

import typer

import glassdepth
from glassdepth.cli import options
from glassdepth.errors import GlassdepthError
from glassdepth.extras import needs_extra

_WORST_SHOWN = 8


def evaluate(
    root: Annotated[
        Path, typer.Argument(help="The data set's folder.", exists=True, file_okay=False, show_default=False)
    ],
    dataset: Annotated[
        Literal["folder", "booster", "mirror3d"], typer.Option(help="Its layout and protocol.")
    ] = "folder",
    models: Annotated[
        list[str] | None, typer.Option("--model", help="A model to score; may be repeated.", show_default="bundled")
    ] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(help="A folder of maps to score; may be repeated.", exists=True)
    ] = None,
    predictions_are: Annotated[Literal["disparity", "depth"], typer.Option(help="What those maps hold.")] = "disparity",
    align: Annotated[
        Literal["disparity", "depth", "none"], typer.Option(help="Where scale and shift are fitted.")
    ] = "disparity",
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
    json_file: Annotated[Path | None, typer.Option("--json", help="Write everything, image by image.")] = None,
    csv_file: Annotated[Path | None, typer.Option("--csv", help="Write the table for a spreadsheet.")] = None,
    markdown_file: Annotated[Path | None, typer.Option("--markdown", help="Write the table as it is printed.")] = None,
    html_file: Annotated[Path | None, typer.Option("--html", help="Write a report with the worst images.")] = None,
    variant: options.Variant = None,
    base: options.Base = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Score models or saved predictions on all pixels, on glass and mirrors (ToM), and on the others.

    Example: glassdepth evaluate my-data --json scores.json
    """
    from glassdepth.datasets.booster import list_booster
    from glassdepth.datasets.folder import list_samples
    from glassdepth.evaluation import contestants, report, scoring
    from glassdepth.evaluation.protocol import Protocol
    from glassdepth.files.atomic import write_json, write_text

    if ((fuse or right_camera) and dataset != "booster") or (test_only and dataset != "mirror3d"):
        raise GlassdepthError(
            "--fuse and --right-camera need --dataset booster, and --test-only needs --dataset mirror3d"
        )
    if dataset == "mirror3d":
        with needs_extra("datasets"):
            from glassdepth.datasets.mirror3d import list_mirror3d
        entries = list_mirror3d(root, test_only)
    else:
        entries = list_booster(root, right_camera) if dataset == "booster" else list_samples(root)
    protocol = Protocol(dataset, "none" if repair else align, max_depth)

    def score(contestant: contestants.Contestant) -> scoring.Result:
        return scoring.evaluate(entries, contestant, protocol, _WORST_SHOWN if html_file else 0)

    stored = [contestants.from_files(folder, predictions_are, entries) for folder in predictions or []]
    results = [*map(score, [*(contestants.REPAIR_BASELINES if repair else []), *stored])]
    for name in models or ([] if predictions else [""]):
        predictor = glassdepth.load(name, device=device, variant=variant, base=base, precision=precision)
        if align == "none" and not repair and (predictor.base or predictor).source.quantity != "depth":
            raise GlassdepthError(
                f"{predictor.source.name}: gives relative disparity, which cannot be scored without alignment"
            )
        results.append(
            score(
                contestants.from_repair(predictor)
                if repair
                else contestants.from_model(predictor, entries if fuse else ())
            )
        )

    content = scoring.to_json(results, protocol, {"root": str(root), "images": len(entries)})
    table = report.main_table(content["models"])
    if len(table) == 1:
        raise GlassdepthError(f"{root}: no pixel has a true depth within {max_depth:g} m")
    typer.echo("\n".join([report.to_markdown(table), *report.remarks(content["models"])]))
    if json_file:
        write_json(json_file, content)
    if csv_file:
        write_text(csv_file, report.to_csv(table))
    if markdown_file:
        write_text(markdown_file, report.to_markdown(table))
    if html_file:
        write_text(html_file, report.to_html(content, results))
