"""The vectors that search compares: one for each keyframe of a shot, from several encoders."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from scenecol.errors import ModelError
from scenecol.library.film import StoredFilm
from scenecol.models.code_digest import is_built_in
from scenecol.models.encoder import Encoder
from scenecol.models.model import Model
from scenecol.pipeline.stored import embed_stored
from scenecol.summary.picture_vectors import Layout, embed_pictures, join
from scenecol.support.vector_index import Rows
from scenecol.timeline.material import KEYFRAMES, KEYFRAMES_PER_SHOT, LOG_MEL


class ShotVectors:
    """Embeds shots and queries with those of a model's encoders that can read the given films.

    Sound has no part. Where a film or a query lacks an encoder's source, its values are zeros.

    Attributes:
        hashes: each encoder's hash, in the order of the encoders' values in a vector.
        sources: what the encoders read.
        rows_per_shot: KEYFRAMES_PER_SHOT, or 1 if no encoder reads pictures.
    """

    def __init__(self, films: Sequence[StoredFilm], model: Model, device: str | None) -> None:
        self._device = device
        # Films with the same sources have the same encoders, so one example of each will do.
        examples = {frozenset(film.sources - {LOG_MEL}): film for film in films}
        by_hash: dict[str, tuple[Encoder, StoredFilm]] = {}
        for film in examples.values():
            by_hash |= {encoder.hash: (encoder, film) for encoder in _encoders_for(film, model)}

        self.hashes: dict[Encoder, str] = {}
        self._dims: dict[Encoder, int] = {}
        for encoder_hash, (encoder, example) in sorted(by_hash.items()):
            self.hashes[encoder] = encoder_hash
            self._dims[encoder] = self._embed(encoder, example).shape[-1]
        self.dim = sum(self._dims.values())
        self.sources = {encoder.source for encoder in self._dims}
        self.rows_per_shot = KEYFRAMES_PER_SHOT if KEYFRAMES in self.sources else 1

    def of_picture(self, jpeg: bytes) -> Rows:
        """(dim,) for a picture."""
        parts = {encoder: np.zeros(dim, np.float32) for encoder, dim in self._dims.items()}
        for encoder in parts:
            if encoder.source == KEYFRAMES:
                [parts[encoder]] = embed_pictures(encoder, Path(), 1, lambda _: jpeg, self._device)
        return join(parts)

    def of_shots(self, film: StoredFilm, shots: slice = slice(None)) -> Rows:
        """(shots, rows_per_shot, dim) for some or all of a film's shots."""
        sources = film.sources & self.sources
        if not sources:
            raise ModelError(f"{film.name}: lacks what the model reads. Use another model.")
        shot_count = len(range(film.shot_count)[shots])
        parts = {}
        for encoder, dim in self._dims.items():
            parts[encoder] = np.zeros((shot_count, self.rows_per_shot, dim), np.float32)
            if encoder.source in sources:
                parts[encoder][:] = self._embed(encoder, film)[shots]
        return join(parts)

    def _embed(self, encoder: Encoder, film: StoredFilm) -> np.ndarray:
        """(shots, keyframes, dim), where imported features count as one keyframe."""
        if encoder.source == KEYFRAMES:
            compute = partial(self._embed_keyframes, encoder, film)
            return film.embeddings(f"keyframes-{self.hashes[encoder]}", compute)
        if is_built_in(encoder) and not encoder.projection_sizes:  # It would only copy them.
            return film.features[encoder.source.name][:, None]
        return embed_stored(film, encoder, self._device)[:, None]

    def _embed_keyframes(self, encoder: Encoder, film: StoredFilm) -> np.ndarray:
        assert film.keyframes
        columns = []
        for position in range(KEYFRAMES_PER_SHOT):
            jpeg_at = partial(film.keyframes.jpeg, position=position)
            vectors = embed_pictures(encoder, film.source, film.shot_count, jpeg_at, self._device)
            columns.append(vectors)
        return np.stack(columns, axis=1, dtype=np.float16)


def _encoders_for(film: StoredFilm, model: Model) -> list[Encoder]:
    """The model's encoders that read this film's pictures or features, and Layout for pictures."""
    usable = model.usable_encoders(film.material).values()
    encoders = [encoder.at_full_depth() for encoder in usable if encoder.source != LOG_MEL]
    if any(encoder.source == KEYFRAMES for encoder in encoders):
        encoders.append(Layout())
    return encoders
