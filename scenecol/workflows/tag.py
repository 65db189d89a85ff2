"""`scenecol tag`."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from scenecol import pipeline
from scenecol.library.film import StoredFilm
from scenecol.summary.tags import _tagger, guess, stored_guesses, with_tags
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.workflows import segment


def tag(
    path: str | Path,
    *,
    scenes: bool = True,
    model: str | Path | None = None,
    device: str | None = None,
) -> Segmentation:
    """Find a film's shots, each with `tags` and `labels`, and by `model` its scenes."""
    return _tag_file(pipeline.Segmenter(model, device), scenes, Path(path))


def tag_inputs(
    inputs: Iterable[Path],
    outputs: dict[str, Any],
    scenes: bool,
    model: Path | None,
    device: str | None,
    exclude: Sequence[str] = (),
) -> int:
    """Tag files, folders and libraries, and return how many films failed."""
    segmenter = pipeline.Segmenter(model, device)

    def tag_stored(film: StoredFilm) -> Segmentation:
        guesses = stored_guesses(film, device)
        timeline = segmenter.segment_stored(film, Selection()) if scenes else film.timeline
        return with_tags(timeline, guesses)

    return segment.detect_inputs(
        inputs, outputs, partial(_tag_file, segmenter, scenes), tag_stored, exclude=exclude
    )


def _tag_file(segmenter: pipeline.Segmenter, scenes: bool, path: Path) -> Segmentation:
    if segmenter.device:
        _tagger(segmenter.device)  # A wrong device is refused before the film is decoded.
    material, _ = pipeline.scan(path, sound=scenes)
    timeline = segmenter.model.segment(material, segmenter.device) if scenes else material.timeline
    return with_tags(timeline, guess(material, segmenter.device))
