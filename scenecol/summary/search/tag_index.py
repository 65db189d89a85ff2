"""Find the shots that most surely have a tag, from the guesses that the library keeps."""

from collections.abc import Sequence

import numpy as np

from scenecol import progress
from scenecol.library.film import StoredFilm
from scenecol.library.shot_rows import ShotRows
from scenecol.summary import tags
from scenecol.summary.search.matches import Match, matches_at


class TagIndex:
    """The guesses for every shot of some films, which must all have pictures."""

    def __init__(self, films: Sequence[StoredFilm], device: str | None) -> None:
        guesses = []
        with progress.task("Reading tags", len(films)) as advance:
            for film in films:
                guesses.append(tags.stored_guesses(film, device))
                advance(1)
        self._guesses = np.concatenate(guesses)  # (shots, MAX_TAGS), the likeliest first.
        self._shot_rows = ShotRows(films)

    def likeliest(self, classes: Sequence[int], count: int) -> list[Match]:
        """Up to `count` shots that have one of these ImageNet classes as a tag, best first."""
        is_wanted = np.zeros(len(tags.classes()), bool)
        is_wanted[classes] = True
        is_sure = self._guesses["probability"] >= tags.MIN_PROBABILITY
        fits = is_wanted[self._guesses["class"]] & is_sure
        shots, columns = np.divmod(np.flatnonzero(fits), tags.MAX_TAGS)
        shots, firsts = np.unique(shots, return_index=True)
        guesses = self._guesses[shots, columns[firsts]]  # Each shot's likeliest that fits.
        ranking = np.argsort(-guesses["probability"], kind="stable")[:count]
        best = guesses[ranking]
        return matches_at(self._shot_rows, shots[ranking], best["keyframe"], best["probability"])
