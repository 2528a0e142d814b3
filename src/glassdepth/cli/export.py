from pathlib import Path
from typing import Annotated

import typer

from glassdepth.cli import options
from glassdepth.errors import GlassdepthError
from glassdepth.extras import needs_extra


def export(
    out: Annotated[Path, typer.Option(help="The ONNX file to write.", dir_okay=False, show_default=False)],
    size: Annotated[
        str | None, typer.Option(help="A fixed WIDTHxHEIGHT, in multiples of 14.", show_default="any size")
    ] = None,
    model: options.Model = None,
    variant: options.Variant = None,
    repair: Annotated[bool, typer.Option("--repair", help="Write the repair network instead of a model.")] = False,
    repairer: options.Repairer = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a model as ONNX, with normalisation inside, and check it in ONNX Runtime.

    Example: glassdepth export --out model.onnx --size 448x336
    """
    from glassdepth.checkpoints.source import resolve, resolve_repairer

    if (repair or repairer) and (size or model):
        raise GlassdepthError("the repair network serves every model at any size, so it takes no --model or --size")
    fixed, source = options.parse_size(size) if size else None, resolve(model, variant)
    with needs_extra("export"):
        from glassdepth.engines.export import export_onnx, export_repair_onnx

    if repair or repairer:
        difference = export_repair_onnx(resolve_repairer(repairer), out, overwrite)
    else:
        difference = export_onnx(source, out, fixed, overwrite)
    typer.echo(f"Wrote {out}; ONNX Runtime is within {difference:.1e} of PyTorch, as a share of the output's range")
