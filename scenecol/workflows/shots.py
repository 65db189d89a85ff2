"""`scenecol shots`: write films' shots, or examine a detector's work on one film."""

import sys
from functools import partial
from operator import attrgetter
from pathlib import Path

from scenecol.errors import UsageError
from scenecol.formats.outputs import plan
from scenecol.media.find import find_films
from scenecol.pipeline import detect_shots, find_shots
from scenecol.shots.detector import DEFAULT_DETECTOR
from scenecol.shots.scoring import report, score
from scenecol.support import files
from scenecol.support.text import one_line
from scenecol.workflows.results import Analysis, Request, log_warnings, write_results

PLOT_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def write_shots(request: Request, detector: str = DEFAULT_DETECTOR, cache: bool = True) -> int:
    """Return how many films failed."""
    if detector != DEFAULT_DETECTOR:
        request.refuse_libraries()
    of_file = partial(detect_shots, detector=detector, cache=cache)
    return write_results(request, Analysis(of_file, of_stored=attrgetter("timeline")))


def inspect_shots(request: Request, detector: str, truth: Path | None, plot: Path | None) -> None:
    """Detect one film's shots, print their scores against `truth`, and draw the signal."""
    from scenecol.formats.reading import read_transitions
    from scenecol.media.film import Film

    films = find_films(request.inputs, request.exclude)
    if len(films) > 1:
        raise UsageError("--truth and --plot are about one film. Give just that film.")
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise UsageError(f"{plot}: is no kind of picture. End the name with .png or .svg.")
    [outputs] = plan(films=films, **request.outputs)
    if plot:
        files.check_output(plot, outputs.force, filter(None, [outputs.film, truth]))
    has_named_outputs = request.outputs.get("specs") or request.outputs.get("in_place")
    if truth and not has_named_outputs:
        outputs.outputs = []  # The scores take the place of the table.
    outputs.ready()
    if outputs.dry_run:
        outputs.announce()
        if plot:
            print(one_line(f"{outputs.film}: would write {plot}"))
        return

    film = Film.open(outputs.film)
    expected = read_transitions(truth, film.clock) if truth else []
    result, detection = find_shots(film, detector)
    log_warnings(result)
    outputs.write(result)
    if truth:
        is_stdout_taken = any(output.path is None for output in outputs.outputs)
        scores = report(score(expected, result.transitions))
        print(scores, file=sys.stderr if is_stdout_taken else sys.stdout)
    if plot:
        from scenecol.shots.plot import draw

        draw(detection, expected, f"{film.path.name}: {detector}", plot)
