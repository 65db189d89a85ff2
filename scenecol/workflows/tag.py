"""`scenecol tag`: name what each shot shows, and gather the labels of each scene."""

from functools import partial
from pathlib import Path

from scenecol.library.film import StoredFilm
from scenecol.pipeline.segmenter import Segmenter
from scenecol.pipeline.stages import analyse
from scenecol.summary.tags import Tagging, stored_guesses, with_tags
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.workflows.results import Analysis, Request, write_results


def tag(
    path: str | Path,
    *,
    scenes: bool = True,
    model: str | Path | None = None,
    device: str | None = None,
    cache: bool = True,
) -> Segmentation:
    """Find a film's shots, each with `tags` and `labels`, and by `model` its scenes."""
    return _analysis(scenes, model, device, cache).of_file(Path(path))


def write_tags(
    request: Request, scenes: bool, model: Path | None, device: str | None, cache: bool
) -> int:
    """Return how many films failed."""
    return write_results(request, _analysis(scenes, model, device, cache))


def _analysis(scenes: bool, model: str | Path | None, device: str | None, cache: bool) -> Analysis:
    segmenter = Segmenter(model, device) if scenes else None
    tagging = Tagging(device)
    return Analysis(
        of_file=partial(_tag_file, segmenter, tagging, cache),
        of_stored=partial(_tag_stored, segmenter, tagging),
    )


def _tag_file(
    segmenter: Segmenter | None, tagging: Tagging, cache: bool, path: Path
) -> Segmentation:
    if segmenter is None:
        return analyse(path, [tagging], cache=cache)
    return analyse(path, [segmenter, tagging], cache=cache).select(Selection())


def _tag_stored(segmenter: Segmenter | None, tagging: Tagging, film: StoredFilm) -> Segmentation:
    guesses = stored_guesses(film, tagging.device)
    timeline = segmenter.segment_stored(film, Selection()) if segmenter else film.timeline
    return with_tags(timeline, guesses)
