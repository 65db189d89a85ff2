"""`segment-scenes`: find and write the scenes of files, folders and libraries."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from scenecol.errors import UsageError
from scenecol.pipeline.segmenter import Segmenter
from scenecol.shots.detector import DEFAULT_DETECTOR
from scenecol.timeline.selection import Selection
from scenecol.workflows.inputs import find_inputs
from scenecol.workflows.results import Analysis, Request, write_results


def write_scenes(
    request: Request,
    segmenter: Segmenter,
    selection: Selection,
    detector: str = DEFAULT_DETECTOR,
    shots: Path | None = None,
    quick: bool = False,
    cache: bool = True,
) -> int:
    """Return how many films failed. The options are those of `Segmenter.segment`."""
    if shots or detector != DEFAULT_DETECTOR:
        request.refuse_libraries()
    if shots:
        films, _ = find_inputs(request.inputs, request.exclude)
        if len(films) > 1:
            raise UsageError("A shot list belongs to one film. Give just that film.")
    of_file = partial(
        segmenter.segment,
        **asdict(selection),
        detector=detector,
        shots=shots,
        quick=quick,
        cache=cache,
    )
    of_stored = partial(segmenter.segment_stored, selection=selection)
    return write_results(request, Analysis(of_file, of_stored))
