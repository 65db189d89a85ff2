"""What an index finds: the shots that fit a query."""

from typing import NamedTuple

import numpy as np

from scenecol.library.film import StoredFilm
from scenecol.library.shot_rows import Rows, ShotRows


class Match(NamedTuple):
    """A shot that fits a query, and the one of its keyframes that fits best."""

    film: StoredFilm
    shot: int
    keyframe: int
    score: float


def matches_at(
    shot_rows: ShotRows, rows: Rows, keyframes: np.ndarray, scores: np.ndarray
) -> list[Match]:
    """Make a match for each row, with the keyframe and the score in the same position."""
    film_indices, shots = shot_rows.locate(rows)
    films = [shot_rows.films[index] for index in film_indices]
    return list(map(Match, films, shots.tolist(), keyframes.tolist(), scores.tolist()))
