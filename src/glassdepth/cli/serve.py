from typing import Annotated

import typer

import glassdepth
from glassdepth.cli import options
from glassdepth.extras import needs_extra


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 7860,
    model: options.Model = None,
    variant: options.Variant = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Open a page, on this computer only, to drop photos on.

    Example: glassdepth serve --port 7860
    """
    with needs_extra("serve"):
        from glassdepth.web import server

    predictor = glassdepth.load(model, device=device, variant=variant, precision=precision)
    server.serve(predictor, port, lambda address: typer.echo(f"Open {address} (Ctrl+C stops it)"))
