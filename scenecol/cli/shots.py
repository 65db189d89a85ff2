"""`scenecol shots`."""

from pathlib import Path
from typing import Any

import click

from scenecol.cli.console import quiet_option
from scenecol.cli.outputs import exclude_option, output_options
from scenecol.shots.detector import DEFAULT_DETECTOR, DETECTORS

inputs_argument = click.argument(
    "inputs",
    metavar="INPUT...",
    nargs=-1,
    required=True,
    type=click.Path(readable=False, path_type=Path),
)
detector_option = click.option(
    "--detector",
    default=DEFAULT_DETECTOR,
    metavar="NAME",
    show_default=True,
    shell_complete=lambda ctx, param, start: [name for name in DETECTORS if name.startswith(start)],
    help=f"The shot detector: {', '.join(DETECTORS)}; or kernel:FILE for one that you fitted.",
)
cache_option = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")


@click.command(epilog="Example: scenecol shots movie.mkv -o shots.csv")
@inputs_argument
@exclude_option
@output_options
@detector_option
@click.option(
    "--truth",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Print precision, recall and F1 against this shot list.",
)
@click.option(
    "--plot",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="Draw the detector's signal and boundaries, as .png or .svg.",
)
@cache_option
@quiet_option
def shots(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    detector: str,
    truth: Path | None,
    plot: Path | None,
    no_cache: bool,
    **outputs: Any,
) -> int:
    """Find the cuts, dissolves, fades and wipes of each INPUT: a film, a folder or a library."""
    from scenecol.workflows.segment import inspect_shots, shots_of_inputs

    if truth or plot:
        inspect_shots(inputs, outputs, detector, truth, plot, exclude)
        return 0
    return min(shots_of_inputs(inputs, outputs, detector, not no_cache, exclude), 1)
