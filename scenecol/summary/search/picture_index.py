"""Find the shots that look most like a query, by an index that the library keeps in one file."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from scenecol import progress
from scenecol.errors import ModelError, OutputError
from scenecol.library.film import StoredFilm
from scenecol.library.revisions import Part
from scenecol.library.shot_rows import ShotRows
from scenecol.summary.search.matches import Match, matches_at
from scenecol.summary.search.vectors import ShotVectors
from scenecol.support.vector_index import (
    Index,
    Rows,
    empty_index,
    list_count,
    load_index,
    save_index,
)

INDEX = "search.index"
# A film's rows are out of date once one of these parts of it changes.
INDEXED_PARTS: tuple[Part, ...] = ("keyframes", "features")
log = logging.getLogger("scenecol")


class PictureIndex:
    """New films are added to the stored index. After any other change, it is built again.

    Attributes:
        added: the films that the stored index lacked.
    """

    def __init__(self, folder: Path, films: Sequence[StoredFilm], vectors: ShotVectors) -> None:
        self.vectors = vectors
        self._path = folder / INDEX
        self._hashes = list(vectors.hashes.values())
        readable = {film.id: film for film in films if film.sources & vectors.sources}
        if not readable:
            raise ModelError(f"{folder}: holds nothing that the model reads. Use another model.")
        if left_out := len(films) - len(readable):
            log.warning(f"{folder}: {left_out} films lack what the model reads, and are left out.")

        revisions = {film.id: film.revision(INDEXED_PARTS) for film in readable.values()}
        row_count = vectors.rows_per_shot * sum(film.shot_count for film in readable.values())
        if stored := self._load(revisions, row_count):
            self._index, indexed = stored
        else:
            sample = partial(self._rows, list(readable.values()), "Sampling shots")
            self._index, indexed = empty_index(row_count, vectors.dim, sample), {}

        self.added = [film for film in readable.values() if film.id not in indexed]
        if self.added:
            for rows in self._rows(self.added, "Indexing shots"):
                self._index.add(rows)
            indexed |= revisions  # The new films come last, as their rows do.
            try:
                save_index(self._index, self._path, {"encoders": self._hashes, "films": indexed})
            except OutputError as error:
                log.warning(f"The index will be built again next time. {error}")
        self._shot_rows = ShotRows([readable[film_id] for film_id in indexed])

    def nearest(self, query: Rows, count: int) -> list[Match]:
        """The `count` shots with a keyframe nearest to a (dim,) query, best first."""
        rows_per_shot = self.vectors.rows_per_shot
        cosines, rows = self._index.search(query, count * rows_per_shot)
        shots, keyframes = np.divmod(rows, rows_per_shot)
        _, best_of_each_shot = np.unique(shots, return_index=True)
        best = np.sort(best_of_each_shot)[:count]
        cosines = cosines.clip(max=1)  # Rounding can take one past 1.
        return matches_at(self._shot_rows, shots[best], keyframes[best], cosines[best])

    def _load(
        self, revisions: dict[str, str], row_count: int
    ) -> tuple[Index, dict[str, str]] | None:
        """The stored index and its films' revisions by id, or None if it must be built again."""
        stored = load_index(self._path)
        if stored is None:
            return None
        index, record = stored
        indexed = record.get("films", {})
        is_current = (
            index.lists() == list_count(row_count, self.vectors.dim)
            and record.get("encoders") == self._hashes
            and indexed.items() <= revisions.items()
        )
        return (index, indexed) if is_current else None

    def _rows(self, films: Sequence[StoredFilm], title: str) -> Iterator[Rows]:
        """Each film's (shots * rows_per_shot, dim) vectors."""
        with progress.task(title, sum(film.shot_count for film in films)) as advance:
            for film in films:
                yield self.vectors.of_shots(film).reshape(-1, self.vectors.dim)
                advance(film.shot_count)
