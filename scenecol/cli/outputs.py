"""The options that say where results go, shared by the commands that write them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from scenecol.errors import FormatError
from scenecol.timeline.timecode import parse_time

Command = Callable[..., Any]


class Time(click.ParamType):
    name = "time"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            return parse_time(str(value))
        except FormatError as error:
            self.fail(str(error), param, ctx)


TIME = Time()

exclude_option = click.option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Leave out the files and folders that fit, such as '*sample*' or Extras. Repeatable.",
)

_OUTPUT_OPTIONS = [
    click.option(
        "-o",
        "--output",
        "specs",
        multiple=True,
        metavar="[FORMAT:]PATH",
        help="Repeatable. The extension picks the format: .json .xml .txt .ffmeta .vtt .csv .edl "
        ".otio .fcpxml .qp .vmap .html, or .mkv .mp4 for a copy with chapters. Others are named: "
        "youtube:, podcast:, premiere:, scenedetect:. The path - is standard output; {name}, "
        "{dir} and {relpath} stand for each film's.  [default: a table]",
    ),
    click.option("--force", is_flag=True, help="Replace outputs that exist."),
    click.option("--skip-existing", is_flag=True, help="Leave outputs that exist, and go on."),
    click.option("--in-place", is_flag=True, help="Put the chapters into the film itself."),
    click.option("--replace-chapters", is_flag=True, help="Replace chapters that a film has."),
    click.option("--keep-times", is_flag=True, help="Keep a film's modification time."),
    click.option("--dry-run", is_flag=True, help="Only list what would be written."),
]
_BREAK_OPTIONS = [
    click.option("--breaks", type=int, metavar="N", help="Pick N ad breaks, for .vmap or .csv."),
    click.option(
        "--break-every", type=TIME, help="Pick an ad break about this often, such as 10m."
    ),
    click.option(
        "--min-gap",
        type=TIME,
        help="The least time between breaks, and from the ends.  [default: a third of the mean]",
    ),
]


def output_options(command: Command) -> Command:
    """Add -o and its flags. They arrive under the names that `export.plan` takes."""
    for option in reversed(_OUTPUT_OPTIONS):
        command = option(command)
    return command


def break_options(command: Command) -> Command:
    """Add the ad break options. They arrive as `breaks`: a BreakRule, or None."""

    @wraps(command)
    def with_rule(
        breaks: int | None, break_every: float | None, min_gap: float | None, **others: Any
    ) -> Any:
        from scenecol.timeline.breaks import BreakRule

        asked = (breaks, break_every, min_gap) != (None, None, None)
        return command(breaks=BreakRule(breaks, break_every, min_gap) if asked else None, **others)

    decorated: Command = with_rule
    for option in reversed(_BREAK_OPTIONS):
        decorated = option(decorated)
    return decorated
