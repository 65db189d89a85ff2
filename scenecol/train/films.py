"""Which of a library's films and modalities are read, and what identifies their content."""

import logging
import zlib
from collections.abc import Collection, Iterable, Sequence

from scenecol.errors import LibraryError, ModelError
from scenecol.library.film import StoredFilm, intact
from scenecol.library.store import Library
from scenecol.models.encoder import Encoder
from scenecol.models.model import Model
from scenecol.support.fingerprints import digest_of

FILMS_NAMED = 3
log = logging.getLogger("scenecol")


class FilmChooser:
    """Picks films from a library. It logs a warning about those left out, and keeps it."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.warnings: list[str] = []

    def labelled(self, split: str | None) -> list[StoredFilm]:
        """Return the films that have labels and a cut. Warn if that is not the whole of `split`."""
        members = self.library.films(split)
        films = [film for film in intact(members, labels=True) if film.labels is not None]
        if split is not None:
            total = len(members) + len(self.library.missing(split))
            if len(films) < total:
                self._warn(
                    f"The {split} split is incomplete: {len(films)} of its {total} films are here "
                    "and labelled, so figures do not compare with those on all of it."
                )
        return [film for film in films if film.shot_count > 1]

    def readable(self, model: Model, films: Sequence[StoredFilm]) -> list[StoredFilm]:
        """Leave out the films that have none of the model's sources, or refuse if that is all."""
        unreadable = [film for film in films if not model.usable_encoders(film.material)]
        if films and len(unreadable) == len(films):
            raise ModelError(model.explain_unreadable(films[0].source))
        return self.leave_out(films, unreadable, "with nothing that the model reads")

    def leave_out(
        self, films: Sequence[StoredFilm], unwanted: Sequence[StoredFilm], reason: str
    ) -> list[StoredFilm]:
        self.warn_about(unwanted, f"left out, {reason}")
        return [film for film in films if film not in unwanted]

    def warn_about(self, films: Sequence[StoredFilm], remark: str) -> None:
        if not films:
            return
        names = ", ".join(film.name for film in films[:FILMS_NAMED])
        if len(films) > FILMS_NAMED:
            names += f" and {len(films) - FILMS_NAMED} more"
        self._warn(f"Films {remark}: {names}.")

    def _warn(self, message: str) -> None:
        log.warning(message)
        self.warnings.append(message)


def match_modalities(typed: Iterable[str], offered: Collection[str], films: str) -> list[str]:
    """Return the offered modalities that a user has typed, in any letter case.

    `films` says where they were looked for, as in "labelled film".
    """
    spellings = {name.casefold(): name for name in offered}
    matched = []
    for name in typed:
        if name.casefold() not in spellings:
            raise LibraryError(
                f"No {films} has the modality {name}. Choose among: {', '.join(offered)}."
            )
        matched.append(spellings[name.casefold()])
    return matched


def decoded_digest(films: Iterable[StoredFilm]) -> str:
    """Digest the keyframes and sound, which can change while a film keeps its id."""
    return digest_of(*(film.revision(("keyframes", "log_mel")) for film in films))


def add_features_to_checksum(checksum: int, film: StoredFilm, encoders: Iterable[Encoder]) -> int:
    """Continue a CRC-32 over the imported features that these encoders read of the film."""
    for encoder in encoders:
        if encoder.source.is_imported and encoder.source in film.sources:
            checksum = zlib.crc32(film.features[encoder.source.name].data, checksum)
    return checksum
