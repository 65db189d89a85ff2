"""Find a library's shots by a picture, by a moment of a film, or by a tag."""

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
from scenecol.library.names import Names
from scenecol.library.revisions import PARTS
from scenecol.library.sources import film_in
from scenecol.library.store import Library
from scenecol.media.film import Film
from scenecol.media.pictures import inside_bars, pictures_at, to_jpeg
from scenecol.models.folder import model_hash
from scenecol.pipeline import Segmenter
from scenecol.summary import tags
from scenecol.support.threads import in_own_thread
from scenecol.timeline.material import KEYFRAME_SHORT_SIDE
from scenecol.timeline.selection import Selection
from scenecol.timeline.timecode import format_time, parse_time

if TYPE_CHECKING:
    from scenecol.summary.looks import Looks

DEFAULT_COUNT = 10
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM")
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
        self._segmenter, self._model_hash = Segmenter(model, device), model_hash(model)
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
        if isinstance(query, Image.Image):
            return self._like(query, count)
        if isinstance(query, Path) or os.path.isfile(query):  # noqa: PTH113 (it never raises)
            return self._like(_read_picture(Path(query)), count)
        name, at, time = query.rpartition("@")
        if Path(query).suffix.lower() in Image.registered_extensions() or "/" in time:
            raise FormatError(f"{query}: no such file. Check the picture's path.")
        if not at:
            return self._tagged(query, count)
        try:
            seconds = parse_time(time)
        except FormatError as error:
            raise UsageError(f"{query}: {error}") from error
        return self._like_moment(name, seconds, count)

    def _like(self, picture: Image.Image, count: int) -> list[Hit]:
        picture = ImageOps.exif_transpose(picture)
        if picture.mode.startswith("I;16"):  # Pillow would clip it to white.
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        picture = picture.convert("RGB")
        picture.thumbnail((4 * KEYFRAME_SHORT_SIDE, 4 * KEYFRAME_SHORT_SIDE))
        jpeg = to_jpeg(picture.crop(inside_bars([np.asarray(picture.convert("L"))])))
        return self._nearest(self._looks.of_picture(jpeg), count)

    def _like_moment(self, name: str, seconds: float, count: int) -> list[Hit]:
        """A stored film needs no file. Any other is decoded at that time."""
        is_file = os.path.isfile(name)  # noqa: PTH113
        stored = film_in(Path(name), self._films) if is_file else self._names.find(name)
        if stored:
            _check_within(name, seconds, stored.duration)
            places = self._places(stored)
            shot = int(places["start"][1:].searchsorted(seconds + 0.0006, "right"))
            start, end, _ = places[shot]
            [rows] = self._looks.of_shots(stored, slice(shot, shot + 1))
            keyframe = np.clip(len(rows) * (seconds - start) // (end - start), 0, len(rows) - 1)
            return self._nearest(rows[int(keyframe)], count)
        if not is_file:
            raise LibraryError(
                f"{name}: is no file, and no film of {self._library.folder}. "
                "`scenecol info` lists the names."
            )
        film = Film.open(name)
        _check_within(name, seconds, film.times[-1])
        [(_, picture)] = pictures_at(film, [film.clock.frame_at(seconds)], KEYFRAME_SHORT_SIDE)
        return self._like(picture, count)

    def _tagged(self, word: str, count: int) -> list[Hit]:
        wanted = np.isin(range(len(tags.classes())), tags.classes_called(word))
        films, first_shots, guesses = self._guesses
        is_sure = wanted[guesses["class"]] & (guesses["probability"] >= tags.MIN_PROBABILITY)
        shots, columns = np.divmod(np.flatnonzero(is_sure), tags.MAX_TAGS)
        # Guesses are in order, so a shot's first that fits is its likeliest.
        shots, firsts = np.unique(shots, return_index=True)
        found = guesses[shots, columns[firsts]]
        hits = []
        for at in np.argsort(-found["probability"], kind="stable")[:count]:
            owner = first_shots.searchsorted(shots[at], "right") - 1
            _, probability, keyframe = found[at].tolist()
            shot = int(shots[at] - first_shots[owner])
            hits.append(self._hit(films[owner], shot, keyframe, probability))
        return hits

    def _nearest(self, vector: np.ndarray, count: int) -> list[Hit]:
        return [self._hit(*found) for found in self._looks.nearest(vector, count)]

    def _hit(self, film: StoredFilm, shot: int, keyframe: int, score: float) -> Hit:
        start, end, scene = self._places(film)[shot].tolist()
        return Hit(film, shot, start, end, scene, round(score, 4), keyframe)

    def _places(self, film: StoredFilm) -> np.ndarray:
        """(shots,) of PLACE, which the library keeps."""

        def segment() -> np.ndarray:
            result = self._segmenter.segment_stored(film, Selection())
            places = [
                (shot.start, shot.end, number)
                for number, scene in enumerate(result.scenes, 1)
                for shot in result.shots[scene.first_shot : scene.last_shot + 1]
            ]
            return np.array(places, PLACE)

        return film.embeddings(f"scenes-{self._model_hash}", segment, PARTS)

    @cached_property
    def _names(self) -> Names:
        return Names(self._films)

    @cached_property
    def _looks(self) -> "Looks":
        from scenecol.summary.looks import Looks

        segmenter = self._segmenter
        looks = Looks(self._library.folder, self._films, segmenter.model, segmenter.device)
        with progress.task("Finding scenes", len(looks.added)) as advance:
            for film in looks.added:  # Now, so that no later query waits for it.
                self._places(film)
                advance(1)
        return looks

    @cached_property
    def _guesses(self) -> tuple[list[StoredFilm], np.ndarray, np.ndarray]:
        """The films that have pictures, where each one's shots start, and all shots' guesses."""
        films, guesses = [film for film in self._films if film.has_picture], []
        if not films:
            raise LibraryError(
                f"{self._library.folder}: has no pictures to tag. Search it by FILM@TIME."
            )
        with progress.task("Reading tags", len(films)) as advance:
            for film in films:
                guesses.append(tags.stored_guesses(film, self._segmenter.device))
                advance(1)
        return films, np.cumsum([0, *map(len, guesses)]), np.concatenate(guesses)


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


def _read_picture(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=PICTURE_FORMATS) as picture:
            return ImageOps.exif_transpose(picture)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is another kind of file, damaged or huge"
        raise FormatError(
            f"{path}: cannot be read as a picture ({cause}). Give a JPEG or PNG, or FILM@TIME."
        ) from error


def _check_within(name: str, seconds: float, duration: float) -> None:
    if seconds > duration:
        raise UsageError(f"{name}: ends at {format_time(duration)}. Give an earlier time.")
