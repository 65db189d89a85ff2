"""Find the file of a film that has no digests, so that it can be given them.

Release 0.1 stored no digests: a film's id was the sampled fingerprint of its file. A film whose
identity file is damaged has none either. The id may still prove which file is the film's. If it
does not, the file is decoded and compared with the stored keyframes.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from scenecol.errors import LibraryError, OutputError
from scenecol.library import layout
from scenecol.library.film import StoredFilm
from scenecol.library.parts.identity import Content, Reading
from scenecol.library.versions.likeness import SLACK_SECONDS, are_same_shots
from scenecol.library.versions.stills import Stills
from scenecol.shots.detector import DEFAULT_SIZE
from scenecol.support import fingerprints
from scenecol.timeline.segmentation import Segmentation

if TYPE_CHECKING:
    from scenecol.media.film import Film
    from scenecol.media.reel import Reel


class UnidentifiedFilms:
    """An index of the decoded films that have no digests."""

    def __init__(self, films: Sequence[StoredFilm]) -> None:
        self._by_id: dict[str, list[StoredFilm]] = defaultdict(list)
        self._by_frame_count: dict[int | None, list[StoredFilm]] = defaultdict(list)
        for film in films:
            if film.identity.content is None and film.is_decoded:
                self._by_id[film.id].append(film)
                if timeline := film.intact_timeline:
                    self._by_frame_count[timeline.shots[-1].end_frame].append(film)

    def possibly_in(self, reading: Reading, frame_count: int | None) -> list[StoredFilm]:
        """Return the films that have a file's sampled fingerprint, or as many frames."""
        return self._by_id[reading.samples] + self._by_frame_count[frame_count]


def is_original_file(film: StoredFilm, path: Path, reading: Reading) -> bool:
    """Whether this is certainly the unchanged file from which release 0.1 stored `film`."""
    if film.id != reading.samples:
        return False
    state = fingerprints.file_state(path)
    if state.size <= fingerprints.SAMPLED_BYTES:  # The samples cover every byte.
        return True
    try:
        if film.source.exists() and not film.source.samefile(path):
            return False  # It may be an edit that the release took for a copy.
        stored_ns = (film.folder / layout.KEYFRAME_JPEGS).stat().st_mtime_ns
        is_older_than_film = max(state.modified_ns, state.changed_ns) < stored_ns
        return is_older_than_film and not film.timeline.warnings
    except (OSError, LibraryError):
        return False


def identify_by_id(film: StoredFilm, path: Path, reading: Reading) -> None:
    """Give a film without digests those of this file, as far as the film's id proves them."""
    if film.identity.content is not None:
        return
    if is_original_file(film, path, reading):
        film.set_identity(replace(film.identity, content=reading.content))
    elif film.id == reading.content.pictures:
        film.set_identity(replace(film.identity, content=Content(pictures=film.id)))


def identify_by_source(film: StoredFilm, source: "Film", reading: Reading) -> None:
    """Give a film without digests those of its opened source, if that still holds the film."""
    from scenecol.media.reel import Reel

    if film.identity.content is not None:
        return
    if is_original_file(film, source.path, reading):
        content = reading.content
    else:
        if not _has_same_frame_count(film, source):
            return
        if not _looks_the_same(film, Reel.scan(source, "sparse", DEFAULT_SIZE, stills=True)):
            return
        content = Content(reading.content.pictures)  # Its sound and times may have changed.
    film.identity = replace(film.identity, content=content, readings={str(film.source): reading})
    with suppress(OutputError):  # A read-only library only costs time.
        film.set_identity(film.identity)


def is_same_film(film: StoredFilm, reading: Reading, timeline: Segmentation, reel: "Reel") -> bool:
    """Whether a file that has just been decoded holds this film, which has no digests."""
    has_same_samples = film.id == reading.samples
    try:
        stored = film.timeline
        # Other cuts may only mean another detector. But a file with the same samples may be an
        # edit between them, and a damaged film may have been repaired.
        may_be_edited = has_same_samples or stored.warnings
        if may_be_edited and stored.transitions != timeline.transitions:
            return False
        return _has_same_frame_count(film, reel.film) and _looks_the_same(film, reel)
    except LibraryError:  # Its shots or its keyframes are damaged.
        is_as_long = abs(film.duration - timeline.duration) < SLACK_SECONDS
        has_as_many_cuts = film.shot_count > 1 and film.shot_count == len(timeline.shots)
        return has_same_samples or (is_as_long and has_as_many_cuts)


def _has_same_frame_count(film: StoredFilm, opened: "Film") -> bool:
    return film.timeline.shots[-1].end_frame == opened.frame_count


def _looks_the_same(film: StoredFilm, reel: "Reel") -> bool:
    """Whether a decoded file shows the stored keyframes within the stored shots."""
    from scenecol.media.keyframes import ReelKeyframes

    timeline = film.timeline
    fresh = Stills.of_keyframes(ReelKeyframes(reel, timeline.shots), timeline)
    return are_same_shots(Stills.of_stored(film), fresh)
