"""`scenecol chapters` and `scenecol clips`."""

from pathlib import Path
from typing import Any

import click

from scenecol.cli.console import printable
from scenecol.cli.options import (
    PATH,
    break_options,
    device_option,
    model_option,
    output_options,
    quiet_option,
    selection_options,
)
from scenecol.timeline.timecode import format_time


@click.command(epilog="Example: scenecol chapters movie.mkv edited.txt -o with-chapters.mkv")
@click.argument("film", type=PATH)
@click.argument("file", type=PATH)
@output_options
@quiet_option
@break_options
def chapters(film: Path, file: Path, **outputs: Any) -> None:
    """Convert or embed an edited list of FILM's chapters.

    FILE is any format that -o writes, what the review page saves, a film that has chapters, or
    a typed list such as "12:30 The harbour".
    """
    from scenecol.workflows.chapters import convert_chapters

    convert_chapters(film, file, **outputs)


@click.command(epilog="Example: scenecol clips movie.mkv --out clips")
@click.argument("film", type=PATH)
@click.option("--out", required=True, type=PATH, metavar="DIR", help="The folder for the clips.")
@click.option("--per", type=click.Choice(["scene", "shot"]), default="scene", show_default=True)
@click.option("--copy", is_flag=True, help="Do not encode: start each clip at a keyframe.")
@click.option("--chapters", type=PATH, metavar="FILE", help="Cut by this list; detect nothing.")
@selection_options
@model_option
@device_option
@click.option("--force", is_flag=True, help="Replace clips that exist.")
@quiet_option
def clips(**options: Any) -> None:
    """Cut FILM into a file for each scene or shot, exact to the frame."""
    from scenecol.workflows.clips import cut_clips

    for clip in cut_clips(**options):
        moved = f"  start moved {clip.early:.3f} s earlier" if options["copy"] else ""
        span = f"{format_time(clip.start)} to {format_time(clip.end)}"
        click.echo(f"{printable(str(clip.path))}  {span}{moved}")
