"""`segment-scenes`, also `scenecol segment`."""

from pathlib import Path
from typing import Any

import click

from scenecol.cli.console import device_option, quiet_option
from scenecol.cli.outputs import TIME, break_options, exclude_option, output_options
from scenecol.cli.shots import cache_option, detector_option, inputs_argument


@click.command(epilog="Example: segment-scenes movie.mkv --count 12 -o chapters.xml")
@inputs_argument
@exclude_option
@output_options
@click.option("--count", type=int, metavar="N", help="Make exactly N well-spread chapters.")
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="End a scene at each cut that scores P, from 0 to 1.  [default: the model's]",
)
@click.option("--min-length", type=TIME, help="The shortest scene.  [default: 8s; 0 with --count]")
@click.option("--quick", is_flag=True, help="Decode little more than keyframes: faster, rougher.")
@click.option(
    "--model", type=click.Path(path_type=Path), metavar="DIR", help="A model of your own training."
)
@detector_option
@click.option(
    "--shots",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Take the shots from our JSON, PySceneDetect's CSV or TransNetV2's scenes.txt.",
)
@device_option
@cache_option
@quiet_option
@break_options
def segment(
    inputs: tuple[Path, ...],
    exclude: tuple[str, ...],
    count: int | None,
    threshold: float | None,
    min_length: float | None,
    quick: bool,
    model: Path | None,
    detector: str,
    shots: Path | None,
    device: str | None,
    no_cache: bool,
    **outputs: Any,
) -> int:
    """Find the story scenes of each INPUT: a film, a folder of films or a library."""
    from scenecol.pipeline import Segmenter
    from scenecol.timeline.selection import Selection
    from scenecol.workflows.segment import segment_inputs

    failures = segment_inputs(
        inputs,
        Segmenter.load(model, device),
        Selection(count, threshold, min_length),
        outputs,
        exclude,
        detector=detector,
        shots=shots,
        quick=quick,
        cache=not no_cache,
    )
    return min(failures, 1)
