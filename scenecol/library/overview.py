"""`scenecol info`: what a library holds."""

from collections import Counter
from typing import Any

from scenecol.library.film import StoredFilm, intact
from scenecol.library.store import Library


def overview(library: Library) -> dict[str, Any]:
    """Describe each film, and the whole library, in JSON values."""
    splits = {split: set(members) for split, members in library.splits.items()}
    films = [_describe(film, splits) for film in intact(library.films(), parts=(), labels=True)]
    found = Counter(split for film in films for split in film["splits"])
    return {
        "films": films,
        "shots": sum(film["shots"] for film in films),
        "duration": sum(film["duration"] for film in films),
        "labelled": sum(film["boundaries"] is not None for film in films),
        "splits": {name: {"found": found[name], "listed": len(splits[name])} for name in splits},
    }


def _describe(film: StoredFilm, splits: dict[str, set[str]]) -> dict[str, Any]:
    labels = film.labels
    modalities = []
    if film.has_picture:
        modalities.append("picture")
    if film.has_sound:
        modalities.append("sound")
    return {
        "name": film.name,
        "id": film.id,
        "source": str(film.source),
        "displaced": film.is_displaced,
        "shots": film.shot_count,
        "duration": film.duration,
        "modalities": [*modalities, *film.features],
        "boundaries": None if labels is None else int(labels.boundaries.sum()),
        "partial": labels is not None and labels.partial,
        "splits": [split for split in splits if film.id in splits[split]],
    }
