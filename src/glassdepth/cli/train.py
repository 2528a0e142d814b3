from pathlib import Path
from typing import Annotated

import typer

from glassdepth.cli import options
from glassdepth.extras import needs_extra


def train(
    recipe: Annotated[
        str, typer.Argument(help="A built-in recipe, such as paper or recommended, or a TOML file.", show_default=False)
    ],
    data: Annotated[
        list[Path],
        typer.Option(metavar="DIR...", help="Prepared frames, or folders with rgb/ and depth/.", show_default=False),
    ],
    out: Annotated[
        Path, typer.Option(help="The run's folder, which is also the model's.", file_okay=False, show_default=False)
    ],
    more_data: Annotated[list[Path] | None, typer.Argument(hidden=True)] = None,
    early_data: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Frames for the recipe's early steps only; may be repeated."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a field of the recipe; may be repeated."),
    ] = None,
    unit: options.DepthUnit = None,
) -> None:
    """Train or fine-tune a model. Run it again to resume.

    Example: glassdepth train recommended --data hypersim renders --out run --set epochs=1
    """
    with needs_extra("train"):
        from glassdepth.training.recipe import load_recipe

        checked = load_recipe(recipe, overrides or [])
        from glassdepth.training import loop

    last = loop.train(checked, [*data, *(more_data or [])], out, unit, early_data or ())
    typer.echo(f"Finished; the model is {last}")
