"""The options that several commands share."""

import logging
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from scenecol.errors import FormatError
from scenecol.shots.detector import DEFAULT_DETECTOR, DETECTORS
from scenecol.support.batch import PATIENCE_SECONDS, Workers
from scenecol.timeline.timecode import parse_time

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

MAX_PATIENCE_SECONDS = 10**6
# The work itself reports a path that cannot be read, with its own advice.
PATH = click.Path(path_type=Path, readable=False)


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


def _combined(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _set_quiet(ctx: click.Context, option: click.Parameter, quiet: bool) -> None:
    if quiet:
        logging.getLogger("scenecol").setLevel(logging.WARNING)


def _complete_detector(ctx: click.Context, option: click.Parameter, start: str) -> list[str]:
    return [name for name in DETECTORS if name.startswith(start)]


inputs_argument = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=PATH)
exclude_option = click.option(
    "--exclude",
    multiple=True,
    metavar="GLOB",
    help="Leave out the files and folders that fit, such as '*sample*' or Extras. Repeatable.",
)
quiet_option = click.option(
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_set_quiet,
    help="Show no progress or notes.",
)
device_option = click.option(
    "--device", metavar="D", help="cpu, cuda, cuda:1 or mps.  [default: a GPU if there is one]"
)
model_option = click.option(
    "--model", type=PATH, metavar="DIR", help="A model's folder.  [default: the shipped model]"
)
detector_option = click.option(
    "--detector",
    default=DEFAULT_DETECTOR,
    metavar="NAME",
    show_default=True,
    shell_complete=_complete_detector,
    help=f"The shot detector: {', '.join(DETECTORS)}; or kernel:FILE for one that you fitted.",
)
cache_option = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")

output_options = _combined(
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
)


def worker_options(default_count: str) -> Decorator:
    return _combined(
        click.option(
            "--workers",
            type=click.IntRange(0),
            metavar="N",
            help="Films at once, each in a process of its own; 0 stays in this process.  "
            f"[default: {default_count}]",
        ),
        click.option(
            "--ray", metavar="ADDRESS", help="Work on this Ray cluster, such as auto or HOST:6379."
        ),
        click.option(
            "--patience",
            type=click.FloatRange(1, MAX_PATIENCE_SECONDS),
            default=int(PATIENCE_SECONDS),
            show_default=True,
            metavar="SECONDS",
            help="Give up on a film that makes no progress for this long.",
        ),
    )


def request_options(command: Command) -> Command:
    """Add the inputs, outputs and workers. They reach the command as one argument, `request`."""

    @wraps(command)
    def with_request(
        inputs: tuple[Path, ...],
        specs: tuple[str, ...],
        exclude: tuple[str, ...],
        workers: int | None,
        ray: str | None,
        patience: float,
        **options: Any,
    ) -> Any:
        from scenecol.formats.writing import OutputOptions
        from scenecol.workflows.results import Request

        names = {field.name for field in fields(OutputOptions)} & options.keys()
        output_choices = OutputOptions(**{name: options.pop(name) for name in names})
        worker_choices = Workers(workers, ray, patience, options.get("device", "cpu"))
        request = Request(inputs, specs, output_choices, exclude, worker_choices)
        return command(request=request, **options)

    decorate = _combined(inputs_argument, exclude_option, output_options, worker_options("1"))
    return decorate(with_request)


def break_options(command: Command) -> Command:
    """Add the options for ad breaks. They reach the command as `breaks`: a BreakRule, or None."""

    @wraps(command)
    def with_rule(
        breaks: int | None, break_every: float | None, min_gap: float | None, **options: Any
    ) -> Any:
        from scenecol.timeline.breaks import BreakRule

        is_asked = (breaks, break_every, min_gap) != (None, None, None)
        rule = BreakRule(breaks, break_every, min_gap) if is_asked else None
        return command(breaks=rule, **options)

    decorate = _combined(
        click.option(
            "--breaks", type=int, metavar="N", help="Pick N ad breaks, for .vmap or .csv."
        ),
        click.option(
            "--break-every", type=TIME, help="Pick an ad break about this often, such as 10m."
        ),
        click.option(
            "--min-gap",
            type=TIME,
            help="The least time between breaks, and from the ends.  "
            "[default: a third of the mean]",
        ),
    )
    return decorate(with_rule)


def selection_options(command: Command) -> Command:
    """Add the options that choose scenes. They reach the command as `selection`."""

    @wraps(command)
    def with_selection(
        count: int | None, threshold: float | None, min_length: float | None, **options: Any
    ) -> Any:
        from scenecol.timeline.selection import Selection

        return command(selection=Selection(count, threshold, min_length), **options)

    decorate = _combined(
        click.option("--count", type=int, metavar="N", help="Make exactly N well-spread scenes."),
        click.option(
            "--threshold",
            type=float,
            metavar="P",
            help="End a scene at each cut that scores P, from 0 to 1.  [default: the model's]",
        ),
        click.option(
            "--min-length", type=TIME, help="The shortest scene.  [default: 8s; 0 with --count]"
        ),
    )
    return decorate(with_selection)
