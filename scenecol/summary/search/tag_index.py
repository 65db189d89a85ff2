"""Find the shots that most surely have a tag, from the guesses that the library keeps."""

from collections.abc import Sequence

import numpy as np

from scenecol import progress
from scenecol.library.film import StoredFilm
from scenecol.summary import tags
from scenecol.summary.search.matches import Match, ShotNumbers


class TagIndex:
    """The guesses for every shot of some films, which must all have pictures."""

    def __init__(self, films: Sequence[StoredFilm], device: str | None) -> None:
        guesses = []
        with progress.task("Reading tags", len(films)) as advance:
            for film in films:
                guesses.append(tags.stored_guesses(film, device))
                advance(1)
        self._guesses = np.concatenate(guesses)  # (shots, MAX_TAGS), the likeliest first.
        self._numbers = ShotNumbers(films)

    def likeliest(self, classes: Sequence[int], count: int) -> list[Match]:
        """Up to `count` shots that have one of these ImageNet classes as a tag, best first."""
        is_wanted = np.zeros(len(tags.classes()), bool)
        is_wanted[classes] = True
        is_sure = self._guesses["probability"] >= tags.MIN_PROBABILITY
        fits = is_wanted[self._guesses["class"]] & is_sure
        shots, columns = np.divmod(np.flatnonzero(fits), tags.MAX_TAGS)
        shots, firsts = np.unique(shots, return_index=True)
        best = self._guesses[shots, columns[firsts]]
        matches = []
        for index in np.argsort(-best["probability"], kind="stable")[:count]:
            film, shot = self._numbers.locate(shots[index])
            guess = best[index]
            matches.append(Match(film, shot, int(guess["keyframe"]), float(guess["probability"])))
        return matches
