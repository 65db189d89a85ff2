"""`scenecol summarize`, `scenecol tag` and `scenecol search`."""

from pathlib import Path
from typing import Any

import click

from scenecol.cli.console import print_outcome
from scenecol.cli.options import (
    cache_option,
    device_option,
    exclude_option,
    inputs_argument,
    model_option,
    quiet_option,
    request_options,
    worker_options,
)


@click.command(epilog="Example: scenecol summarize ~/films --out summaries")
@inputs_argument
@exclude_option
@click.option("--out", required=True, type=Path, metavar="DIR", help="Gets a folder for each film.")
@click.option(
    "--density",
    type=click.Choice(["short", "medium", "expanded"], case_sensitive=False),
    default="short",
    show_default=True,
    help="Up to 15, 50 or 100 frames.",
)
@click.option("--force", is_flag=True, help="Replace summaries that exist.")
@worker_options("one a core")
@device_option
@quiet_option
def summarize(**options: Any) -> int:
    """Write the frames that stand for each film, a contact sheet, and their times.

    INPUT is a film, a folder of films or a library. Films that are done are skipped.
    """
    from scenecol.workflows.summarize import summarize

    return print_outcome(summarize(**options))


@click.command(epilog="Example: scenecol tag movie.mkv -o tags.json")
@request_options
@click.option("--no-scenes", is_flag=True, help="Leave out scenes: CSV then has a row a shot.")
@model_option
@device_option
@cache_option
@quiet_option
def tag(no_scenes: bool, no_cache: bool, **options: Any) -> int:
    """Name what each shot shows, and gather the labels of each scene.

    INPUT is a film, a folder of films or a library.
    """
    from scenecol.workflows.tag import write_tags

    failure_count = write_tags(scenes=not no_scenes, cache=not no_cache, **options)
    return 1 if failure_count else 0


@click.command(epilog="Example: scenecol search library movie@12:30 -o alike.html")
@click.argument("library", type=Path)
@click.argument("query")
@click.option(
    "--count",
    type=click.IntRange(1),
    default=10,
    show_default=True,
    metavar="N",
    help="How many shots to list.",
)
@click.option(
    "-o",
    "--output",
    type=Path,
    metavar="PATH",
    help="A page of thumbnails (.html), .json, or - to print JSON.  [default: a table]",
)
@click.option("--force", is_flag=True, help="Replace the output if it exists.")
@model_option
@device_option
@quiet_option
def search(**options: Any) -> None:
    """Find the shots most like QUERY: a picture file, FILM@TIME, or a tag such as dog."""
    from scenecol.workflows.search import report_search

    report_search(**options)
