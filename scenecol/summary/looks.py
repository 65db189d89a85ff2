"""A library's shots as vectors, a row for each keyframe, and the stored index of them."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from scenecol import progress
from scenecol.errors import LibraryError, ModelError, OutputError
from scenecol.library.film import StoredFilm
from scenecol.library.revisions import Part
from scenecol.models.encoder import Encoder, ImportedFeatures
from scenecol.models.model import Model
from scenecol.models.picture import FrozenBackbone
from scenecol.pipeline import embed_stored
from scenecol.summary.embed import Layout, embed_pictures, join
from scenecol.support.vector_index import Index, Rows, list_count
from scenecol.timeline.material import KEYFRAMES, KEYFRAMES_PER_SHOT

INDEX = "search.index"
READ_PARTS: tuple[Part, ...] = ("keyframes", "features")
log = logging.getLogger("scenecol")


class Looks:
    """What a model's encoders make of keyframes and imported features. Sound has no part.

    A modality that a film or a query lacks is zeros.
    """

    def __init__(
        self, folder: Path, films: Sequence[StoredFilm], model: Model, device: str | None
    ) -> None:
        self._folder, self._device = folder, device
        examples: dict[str, tuple[Encoder, StoredFilm]] = {}
        for film in {(film.has_picture, *film.features): film for film in films}.values():
            with suppress(ModelError):
                encoders = [*map(_whole, model.encoders_for(film.material).values())]
                encoders += [Layout()] * any(encoder.source == KEYFRAMES for encoder in encoders)
                examples |= {e.hash: (e, film) for e in encoders if _reads(e, film)}
        self._hashes = {examples[key][0]: key for key in sorted(examples)}
        self._dims = {
            e: self._embed(e, examples[key][1]).shape[2] for e, key in self._hashes.items()
        }
        self._viewers = [encoder for encoder in self._dims if encoder.source == KEYFRAMES]
        self._rows_per_shot = KEYFRAMES_PER_SHOT if self._viewers else 1

        readable = {film.id: film for film in films if any(_reads(e, film) for e in self._dims)}
        if not readable:
            raise ModelError(f"{folder}: holds nothing that the model reads. Use another model.")
        if unread := len(films) - len(readable):
            log.warning(f"{folder}: {unread} films lack what the model reads, and are left out.")
        self._index, self._films, self.added = self._updated_index(readable)
        self._first_shots = np.cumsum([0, *(film.shot_count for film in self._films)])

    def of_picture(self, jpeg: bytes) -> Rows:
        if not self._viewers:
            raise LibraryError(
                f"{self._folder}: is searched by imported features, which a picture lacks. "
                "Give FILM@TIME for one of its films."
            )
        parts = {encoder: np.zeros(dim, np.float32) for encoder, dim in self._dims.items()}
        for encoder in self._viewers:
            [parts[encoder]] = embed_pictures(encoder, Path(), 1, lambda _: jpeg, self._device)
        return join(parts)

    def of_shots(self, film: StoredFilm, shots: slice = slice(None)) -> Rows:
        """(shots, KEYFRAMES_PER_SHOT, dim); or (shots, 1, dim) in a library without pictures."""
        if not any(_reads(encoder, film) for encoder in self._dims):
            raise ModelError(f"{film.name}: lacks what the model reads. Use another model.")
        shape = len(range(film.shot_count)[shots]), self._rows_per_shot
        parts = {
            encoder: np.zeros((*shape, dim), np.float32) for encoder, dim in self._dims.items()
        }
        for encoder, part in parts.items():
            if _reads(encoder, film):
                part[:] = self._embed(encoder, film)[shots]
        return join(parts)

    def nearest(self, query: Rows, count: int) -> list[tuple[StoredFilm, int, int, float]]:
        """(film, shot, its nearest keyframe, cosine) for the `count` nearest shots, best first."""
        scores, rows = self._index.search(query, count * self._rows_per_shot)
        shots, keyframes = np.divmod(rows, self._rows_per_shot)
        best = np.sort(np.unique(shots, return_index=True)[1])[:count]
        owners = self._first_shots.searchsorted(shots, "right") - 1
        shots -= self._first_shots[owners]
        return [
            (self._films[owners[at]], int(shots[at]), int(keyframes[at]), min(float(scores[at]), 1))
            for at in best
        ]

    def _embed(self, encoder: Encoder, film: StoredFilm) -> np.ndarray:
        """(shots, keyframes, dim), where imported features count as one keyframe."""
        if isinstance(encoder, ImportedFeatures):
            if encoder.projection_sizes:
                return embed_stored(film, encoder, self._device)[:, None]
            return film.features[encoder.name][:, None]

        def each_keyframe() -> np.ndarray:
            assert film.keyframes
            readers = (
                partial(film.keyframes.jpeg, position=at) for at in range(KEYFRAMES_PER_SHOT)
            )
            embed = partial(embed_pictures, encoder, film.source, film.shot_count)
            return np.stack([embed(jpeg, self._device) for jpeg in readers], 1, dtype=np.float16)

        return film.embeddings(f"keyframes-{self._hashes[encoder]}", each_keyframe)

    def _updated_index(
        self, films: dict[str, StoredFilm]
    ) -> tuple[Index, list[StoredFilm], list[StoredFilm]]:
        """The index, its films in order, and the new among them.

        New films join the stored index. After any other change, it is built again.
        """
        path, encoders = self._folder / INDEX, list(self._hashes.values())
        stamps = {film_id: film.revision(READ_PARTS) for film_id, film in films.items()}
        rows = self._rows_per_shot * sum(film.shot_count for film in films.values())
        dim = sum(self._dims.values())
        index, record = Index.load(path) or (None, {})
        held = record.get("films", {})
        if not (
            index
            and index.lists == list_count(rows, dim)
            and record.get("encoders") == encoders
            and held.items() <= stamps.items()
        ):
            held, index = {}, None  # The old one's memory is freed first.
            index = Index.empty(
                rows, dim, lambda: self._blocks([*films.values()], "Sampling shots")
            )
        if new := [film for film in films.values() if film.id not in held]:
            for block in self._blocks(new, "Indexing shots"):
                index.add(block)
            held |= stamps
            try:
                index.save(path, {"encoders": encoders, "films": held})
            except OutputError as error:
                log.warning(f"The index will be built again next time. {error}")
        return index, [films[film_id] for film_id in held], new

    def _blocks(self, films: Sequence[StoredFilm], title: str) -> Iterator[Rows]:
        with progress.task(title, sum(film.shot_count for film in films)) as advance:
            for film in films:
                yield self.of_shots(film).reshape(film.shot_count * self._rows_per_shot, -1)
                advance(film.shot_count)


def _whole(encoder: Encoder) -> Encoder:
    """Scenes are found with the backbone cut short, but its last blocks know what things are."""
    is_cut = isinstance(encoder, FrozenBackbone) and encoder.blocks and not encoder.projection_sizes
    return FrozenBackbone() if is_cut else encoder


def _reads(encoder: Encoder, film: StoredFilm) -> bool:
    if isinstance(encoder, ImportedFeatures):
        return encoder.name in film.features
    return encoder.source == KEYFRAMES and film.has_picture
