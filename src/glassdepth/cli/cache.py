from typing import Annotated

import typer


def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Delete it all; it is rebuilt when it is needed.")] = False,
) -> None:
    """Show what is cached on disk, or clear it. Downloads are in Hugging Face's cache, which is left alone.

    Example: glassdepth cache --clear
    """
    from glassdepth.files.cache import KINDS, cache_root, cached_bytes, clear_cache

    typer.echo(f"{'Clearing' if clear else 'In'} {cache_root()}:")
    for kind, title in KINDS.items():
        typer.echo(f"{cached_bytes(kind) / 1e6:10,.0f} MB  {title}")
        if clear:
            clear_cache(kind)
