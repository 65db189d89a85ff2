"""`scenecol shots`: write films' shots, or examine a detector's work on one film."""

import sys
from functools import partial
from operator import attrgetter
from pathlib import Path

from scenecol.errors import UsageError, log_warnings
from scenecol.formats.outputs import plan
from scenecol.media.find import find_films
from scenecol.pipeline.stages import detect_shots
from scenecol.shots.detector import DEFAULT_DETECTOR
from scenecol.shots.scoring import report, score
from scenecol.support import files
from scenecol.support.text import one_line
from scenecol.workflows.results import Analysis, Request, write_results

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
    from scenecol.pipeline.scan import find_shots

    films = find_films(request.inputs, request.exclude)
    if len(films) > 1:
        raise UsageError("--truth and --plot are about one film. Give just that film.")
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise UsageError(f"{plot}: is no kind of picture. End the name with .png or .svg.")
    [film_plan] = plan(request.specs, films, request.options)
    if plot:
        files.check_output(plot, request.options.force, filter(None, [film_plan.film, truth]))
    if truth and not request.specs and not request.options.in_place:
        film_plan.outputs = []  # The scores take the place of the table.
    film_plan.prepare()
    if request.options.dry_run:
        film_plan.announce()
        if plot:
            print(one_line(f"{film_plan.film}: would write {plot}"))
        return

    film = Film.open(film_plan.film)
    expected = read_transitions(truth, film.clock) if truth else []
    result, detection = find_shots(film, detector)
    log_warnings(result.source, result.warnings)
    film_plan.write(result)
    if truth:
        is_stdout_taken = any(output.path is None for output in film_plan.outputs)
        scores = report(score(expected, result.transitions))
        print(scores, file=sys.stderr if is_stdout_taken else sys.stdout)
    if plot:
        from scenecol.shots.plot import draw

        draw(detection, expected, f"{film.path.name}: {detector}", plot)
