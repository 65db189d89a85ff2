"""Answer a query on a library: tell its kind, ask the index for that kind, and list the hits."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from scenecol import progress
from scenecol.errors import FormatError, LibraryError, UsageError
from scenecol.library.film import StoredFilm, intact
from scenecol.library.matching import film_in
from scenecol.library.names import Names
from scenecol.library.revisions import PARTS
from scenecol.library.store import Library
from scenecol.media.film import Film
from scenecol.media.pictures import inside_bars, pictures_at, to_jpeg
from scenecol.models.folder import model_hash
from scenecol.pipeline.segmenter import Segmenter
from scenecol.summary import tags
from scenecol.summary.search.matches import Match
from scenecol.summary.search.tag_index import TagIndex
from scenecol.support.threads import in_own_thread
from scenecol.timeline.clock import ROUNDING_SECONDS
from scenecol.timeline.material import KEYFRAME_SHORT_SIDE, KEYFRAMES
from scenecol.timeline.selection import Selection
from scenecol.timeline.timecode import format_time, parse_time

if TYPE_CHECKING:
    from scenecol.summary.search.picture_index import PictureIndex

DEFAULT_COUNT = 10
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
# A larger picture is shrunk to this first. A wide film's keyframes are still smaller.
MAX_PICTURE_SIDE = 4 * KEYFRAME_SHORT_SIDE
# Where a shot lies in its film: its seconds, and its scene's number.
PLACE = np.dtype([("start", float), ("end", float), ("scene", np.int32)])


@dataclass(frozen=True, slots=True)
class Hit:
    """A shot that fits a query. Shots count from 0, and scenes from 1, as their titles do.

    `score` is a cosine, or a tag's probability. `keyframe` is the one that fits best.
    """

    film: StoredFilm
    shot: int
    start: float
    end: float
    scene: int
    score: float
    keyframe: int = field(repr=False)

    @property
    def source(self) -> Path | None:
        """The film's file, or None if ingest has since found another film at that path."""
        return None if self.film.is_displaced else self.film.source

    @property
    def jpeg(self) -> bytes | None:
        return self.film.keyframes.jpeg(self.shot, self.keyframe) if self.film.keyframes else None


class Searcher:
    """Answers many queries on the films that a library holds now. The first loads the index."""

    def __init__(
        self,
        library: Library | str | Path,
        model: str | Path | None = None,
        device: str | None = None,
    ) -> None:
        self._library = Library(library)
        self._segmenter = Segmenter(model, device)
        self._model_hash = model_hash(model)
        self._films = intact(self._library.films())
        if not self._films:
            raise LibraryError(
                f"{self._library.folder}: holds no film. Add some with `scenecol ingest`."
            )

    @in_own_thread
    def search(self, query: str | Path | Image.Image, count: int = DEFAULT_COUNT) -> list[Hit]:
        """The best shots for a picture, a picture's file, `FILM@TIME` or a tag, best first."""
        if count < 1:
            raise UsageError(f"A search cannot list {count} shots. Ask for 1 or more.")
        hits = []
        for film, shot, keyframe, score in self._matches(query, count):
            start, end, scene = self._places(film)[shot].tolist()
            hits.append(Hit(film, shot, start, end, scene, round(score, 4), keyframe))
        return hits

    def _matches(self, query: str | Path | Image.Image, count: int) -> list[Match]:
        if isinstance(query, Image.Image):
            vector = self._embed_picture(query)
        elif isinstance(query, Path) or _is_file(query):
            vector = self._embed_picture(_read_picture(Path(query)))
        elif _is_meant_as_path(query):
            raise FormatError(f"{query}: no such file. Check the picture's path.")
        elif "@" in query:
            vector = self._embed_moment(query)
        else:
            classes = tags.classes_called(query)  # A wrong word is refused before any tagging.
            return self._tag_index.likeliest(classes, count)
        return self._picture_index.nearest(vector, count)

    def _embed_picture(self, picture: Image.Image) -> np.ndarray:
        jpeg = _as_keyframe(picture)
        vectors = self._picture_index.vectors
        if KEYFRAMES not in vectors.sources:
            raise LibraryError(
                f"{self._library.folder}: is searched by imported features, which a picture lacks. "
                "Give FILM@TIME for one of its films."
            )
        return vectors.of_picture(jpeg)

    def _embed_moment(self, query: str) -> np.ndarray:
        """The vector of `FILM@TIME`. A stored film needs no file, and any other is decoded."""
        name, _, time = query.rpartition("@")
        try:
            seconds = parse_time(time)
        except FormatError as error:
            raise UsageError(f"{query}: {error}") from error
        stored = film_in(Path(name), self._films) if _is_file(name) else self._names.find(name)
        if stored:
            _check_within(name, seconds, stored.duration)
            return self._stored_vector(stored, seconds)
        if not _is_file(name):
            raise LibraryError(
                f"{name}: is no file, and no film of {self._library.folder}. "
                "`scenecol info` lists the names."
            )
        film = Film.open(name)
        _check_within(name, seconds, film.times[-1])
        [(_, picture)] = pictures_at(film, [film.clock.frame_at(seconds)], KEYFRAME_SHORT_SIDE)
        return self._embed_picture(picture)

    def _stored_vector(self, film: StoredFilm, seconds: float) -> np.ndarray:
        """The vector of the keyframe whose part of its shot holds this time."""
        places = self._places(film)
        shot = int(places["start"][1:].searchsorted(seconds + ROUNDING_SECONDS, "right"))
        start, end, _ = places[shot]
        [rows] = self._picture_index.vectors.of_shots(film, slice(shot, shot + 1))
        part = len(rows) * (seconds - start) // (end - start)
        return rows[int(np.clip(part, 0, len(rows) - 1))]

    def _places(self, film: StoredFilm) -> np.ndarray:
        """(shots,) of PLACE. The library keeps it, so a film's scenes are found only once."""

        def compute() -> np.ndarray:
            result = self._segmenter.segment_stored(film, Selection())
            places = []
            for number, scene in enumerate(result.scenes, 1):
                shots = result.shots[scene.first_shot : scene.last_shot + 1]
                places += [(shot.start, shot.end, number) for shot in shots]
            return np.array(places, PLACE)

        return film.embeddings(f"scenes-{self._model_hash}", compute, PARTS)

    @cached_property
    def _names(self) -> Names:
        return Names(self._films)

    @cached_property
    def _picture_index(self) -> "PictureIndex":
        # These load torch, which a search of stored tags does without.
        from scenecol.summary.search.picture_index import PictureIndex
        from scenecol.summary.search.vectors import ShotVectors

        vectors = ShotVectors(self._films, self._segmenter.model, self._segmenter.device)
        index = PictureIndex(self._library.folder, self._films, vectors)
        with progress.task("Finding scenes", len(index.added)) as advance:
            for film in index.added:  # Now, so that no later query waits for it.
                self._places(film)
                advance(1)
        return index

    @cached_property
    def _tag_index(self) -> TagIndex:
        films = [film for film in self._films if film.has_picture]
        if not films:
            raise LibraryError(
                f"{self._library.folder}: has no pictures to tag. Search it by FILM@TIME."
            )
        return TagIndex(films, self._segmenter.device)


def search(
    library: Library | str | Path,
    query: str | Path | Image.Image,
    count: int = DEFAULT_COUNT,
    *,
    model: str | Path | None = None,
    device: str | None = None,
) -> list[Hit]:
    """Answer one query. For many, keep a `Searcher`."""
    return Searcher(library, model, device).search(query, count)


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 - Path.is_file raises on a very long name.


def _is_meant_as_path(query: str) -> bool:
    """Whether it ends as a picture's name does, or has a slash that is no part of a film's name."""
    has_picture_suffix = Path(query).suffix.lower() in Image.registered_extensions()
    return has_picture_suffix or "/" in query.rpartition("@")[2]


def _read_picture(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=PICTURE_FORMATS) as picture:
            return ImageOps.exif_transpose(picture)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is another kind of file, damaged or huge"
        raise FormatError(
            f"{path}: cannot be read as a picture ({cause}). Give a JPEG or PNG, or FILM@TIME."
        ) from error


def _as_keyframe(picture: Image.Image) -> bytes:
    """Make a picture like a library's keyframes: an upright JPEG without bars."""
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):  # Pillow would clip 16-bit grey to white.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    picture = picture.convert("RGB")
    picture.thumbnail((MAX_PICTURE_SIDE, MAX_PICTURE_SIDE))
    box = inside_bars([np.asarray(picture.convert("L"))])
    return to_jpeg(picture.crop(box))


def _check_within(name: str, seconds: float, duration: float) -> None:
    if seconds > duration:
        raise UsageError(f"{name}: ends at {format_time(duration)}. Give an earlier time.")
