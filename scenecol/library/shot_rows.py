"""Number the shots of several films in one sequence. A shot's number there is its row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scenecol.library.film import StoredFilm

Rows = NDArray[np.int64]


class ShotRows:
    """The first film's shots come first, then the second film's, and so on."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self.films = films
        self._starts = np.cumsum([0, *(film.shot_count for film in films)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def of_film(self, film: int) -> Rows:
        return np.arange(self._starts[film], self._starts[film + 1])

    def locate(self, rows: Rows) -> tuple[Rows, Rows]:
        """Return the index of each row's film, and its shot in that film."""
        films = np.searchsorted(self._starts, rows, side="right") - 1
        return films, rows - self._starts[films]
