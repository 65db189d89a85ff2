"""Digests of a stored film's parts, so that nothing made from an older part is used again."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import xxhash

from scenecol.errors import FormatError, OutputError
from scenecol.library.keyframes import is_whole
from scenecol.library.parts import VERSION, damaged
from scenecol.support import files, fingerprints
from scenecol.timeline.material import KEYFRAMES, KEYFRAMES_PER_SHOT, LOG_MEL, Source

if TYPE_CHECKING:
    from scenecol.library.film import StoredFilm

FORMAT = "scenecol.revisions"
Part = Literal["shots", "keyframes", "log_mel", "features"]
PARTS: tuple[Part, ...] = get_args(Part)
# The parts that an embedding of each source is made from.
PARTS_OF_SOURCE: dict[Source, tuple[Part, ...]] = {
    KEYFRAMES: ("keyframes",),
    LOG_MEL: ("shots", "log_mel"),
}


class Revisions:
    """A part is read only when the stamps of its files have changed. That also shows damage."""

    def __init__(self, film: "StoredFilm") -> None:
        self._film = film
        self._path = film.folder.parent.parent / "revisions" / f"{film.id}.json"
        self._known: dict[str, Any] = {}
        with suppress(FormatError, KeyError, TypeError, ValueError):
            known = files.read_record(self._path, FORMAT, VERSION)["parts"]
            self._known = {part: [stamps, digest] for part, (stamps, digest) in dict(known).items()}

    def of(self, parts: tuple[Part, ...], strict: bool = False) -> str:
        """Unless `strict`, keyframes that are out of reach count as unchanged."""
        before = dict(self._known)
        digests = [self._digest(part, strict) for part in parts]
        if self._known != before:
            with suppress(OutputError):  # A read-only library only costs time.
                files.write_record(self._path, FORMAT, VERSION, {"parts": self._known})
        return fingerprints.digest_of(*digests)

    def _digest(self, part: Part, strict: bool) -> str:
        known_stamps, known_digest = self._known.get(part, (None, None))
        try:
            each = [(path.name, fingerprints.stamp(path)) for path in self._files(part)]
            stamps = fingerprints.digest_of(each) if all(stamp for _, stamp in each) else None
        except OSError:
            if part == "keyframes" and known_digest and not strict:
                return known_digest
            stamps = None
        if stamps and stamps == known_stamps:
            return known_digest
        digest = xxhash.xxh3_128()
        for piece in self._pieces(part):
            digest.update(piece)
        self._known[part] = [stamps, digest.hexdigest()]
        return digest.hexdigest()

    def _files(self, part: Part) -> list[Path]:
        film = self._film
        if part == "shots":
            return [film.folder / "shots.json"]
        if part == "log_mel":
            return [film.folder / "log_mel.npy"] * film.has_sound
        if part == "features":
            return [film.features.path(modality) for modality in film.features]
        keyframes = film.reopen_keyframes()
        if keyframes is None:
            return []
        return [film.folder / "keyframes.json", film.folder / "keyframes.npy", *keyframes.files()]

    def _pieces(self, part: Part) -> Iterator[Any]:
        film = self._film
        if part == "shots":
            timeline = film.timeline
            yield ascii([timeline.shot_times, timeline.transitions]).encode()
        elif part == "log_mel" and (levels := film.log_mel) is not None:
            yield np.ascontiguousarray(levels)
        elif part == "features":
            for modality, values in film.features.items():
                yield ascii([modality, values.shape]).encode()
                yield np.ascontiguousarray(values)
        elif part == "keyframes" and (keyframes := film.keyframes):
            are_ours = keyframes.path.parent == film.folder
            for shot, position in np.ndindex(film.shot_count, KEYFRAMES_PER_SHOT):
                jpeg = keyframes.jpeg(shot, position)
                if are_ours and not is_whole(jpeg):
                    raise damaged(keyframes.path)
                yield jpeg
