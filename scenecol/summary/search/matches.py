"""What an index finds: a shot of some film, which it knows by one number for the whole library."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenecol.library.film import StoredFilm


class Match(NamedTuple):
    """A shot that fits a query, and the one of its keyframes that fits best."""

    film: StoredFilm
    shot: int
    keyframe: int
    score: float


class ShotNumbers:
    """Numbers the shots of many films in one sequence, film after film."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._films = films
        self._firsts = np.cumsum([0, *(film.shot_count for film in films)])

    def locate(self, number: int) -> tuple[StoredFilm, int]:
        """The film that has this shot, and the shot's number within that film."""
        index = int(self._firsts.searchsorted(number, "right")) - 1
        return self._films[index], int(number - self._firsts[index])
