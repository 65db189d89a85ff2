"""`segment-scenes` (also `scenecol segment`), `scenecol shots` and `scenecol fit-kernel`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scenecol.cli.options import (
    PATH,
    break_options,
    cache_option,
    detector_option,
    device_option,
    model_option,
    quiet_option,
    request_options,
    selection_options,
)

if TYPE_CHECKING:
    from scenecol.workflows.results import Request


@click.command(epilog="Example: segment-scenes movie.mkv --count 12 -o chapters.xml")
@selection_options
@break_options
@request_options
@click.option("--quick", is_flag=True, help="Decode little more than keyframes: faster, rougher.")
@model_option
@detector_option
@click.option(
    "--shots",
    type=PATH,
    metavar="FILE",
    help="Take the shots from our JSON, PySceneDetect's CSV or TransNetV2's scenes.txt.",
)
@device_option
@cache_option
@quiet_option
def segment(model: Path | None, device: str | None, no_cache: bool, **options: Any) -> int:
    """Find the story scenes of each INPUT: a film, a folder of films or a library."""
    from scenecol.pipeline.segmenter import Segmenter
    from scenecol.workflows.segment import write_scenes

    segmenter = Segmenter.load(model, device)
    failure_count = write_scenes(segmenter=segmenter, cache=not no_cache, **options)
    return 1 if failure_count else 0


@click.command(epilog="Example: scenecol shots movie.mkv -o shots.csv")
@request_options
@detector_option
@click.option(
    "--truth",
    type=PATH,
    metavar="FILE",
    help="Print precision, recall and F1 against this shot list.",
)
@click.option(
    "--plot",
    type=PATH,
    metavar="PATH",
    help="Draw the detector's signal and boundaries, as .png or .svg.",
)
@cache_option
@quiet_option
def shots(
    request: "Request", detector: str, truth: Path | None, plot: Path | None, no_cache: bool
) -> int:
    """Find the cuts, dissolves, fades and wipes of each INPUT: a film, a folder or a library."""
    from scenecol.workflows.shots import inspect_shots, write_shots

    if truth or plot:
        inspect_shots(request, detector, truth, plot)
        return 0
    failure_count = write_shots(request, detector, cache=not no_cache)
    return 1 if failure_count else 0


@click.command(epilog="Example: scenecol fit-kernel a.mkv a.txt b.mkv b.csv --out mine.safetensors")
@click.argument("paths", metavar="FILM SHOTS [FILM SHOTS]...", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=Path, metavar="FILE", help="A .safetensors file.")
@click.option("--kernel", metavar="NAME", help="ss, dcs, row, cs or fs.")
@click.option("--features", metavar="KIND", help="raw distances, or their sums under the kernel.")
@click.option("--lag", type=int, metavar="L", help="Frames on each side of a boundary: 5 or 10.")
@click.option("--dimensions", type=int, metavar="N", help="Project more features to this many.")
@click.option("--kappa", type=int, metavar="N", help="Votes needed of 11. Fewer find more.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@quiet_option
def fit_kernel(paths: tuple[Path, ...], out: Path, force: bool, **settings: Any) -> None:
    """Fit the kernel shot detector to your own films, each followed by a list of all its shots.

    Use the result with `--detector kernel:FILE`. Settings not given are as in the shipped detector.
    """
    if len(paths) % 2:
        raise click.UsageError("Follow each film with its shot list.")
    from scenecol.workflows.fit_kernel import fit_kernel as fit

    given = {name: value for name, value in settings.items() if value is not None}
    fit(zip(paths[::2], paths[1::2], strict=True), out, force, **given)
    click.echo(f"Use it with --detector kernel:{click.format_filename(out)}")
