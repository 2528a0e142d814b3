"""The `glassdepth` program."""

import atexit
import gc
import os
import sys
from concurrent.futures import BrokenExecutor

import typer

from glassdepth.cli import cache, evaluate, export, fuse, hypersim, predict, render, repair, serve, submit, train
from glassdepth.cli.options import print_error
from glassdepth.errors import GlassdepthError, describe

app = typer.Typer(
    help="Depth that lands on the glass or the mirror.\n\nExample: glassdepth predict photo.jpg --out out",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(predict.predict, repair.repair, fuse.fuse, serve.serve, evaluate.evaluate),
    *(submit.submit, render.render, hypersim.hypersim, train.train, export.export, cache.cache),
):
    app.command()(command)


def main() -> None:
    # PyTorch then keeps large tensors in huge pages on Linux, which halves its time in the kernel.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    # The exit would otherwise search all of PyTorch's objects for cycles.
    atexit.register(gc.freeze)
    try:
        app()
    except (GlassdepthError, OSError, MemoryError, BrokenExecutor) as error:
        print_error(describe(error))
        sys.exit(1)
