"""Embed the shots of a library's film, which keeps the vectors for the next time."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from scenecol.library.film import StoredFilm
from scenecol.library.revisions import PARTS, PARTS_OF_SOURCE
from scenecol.models.code_digest import is_built_in
from scenecol.models.devices import Device
from scenecol.models.encoder import Encoder


def embed_film(
    film: StoredFilm, encoders: Mapping[str, Encoder], device: Device
) -> dict[str, NDArray[np.float32]]:
    """Return (shots, dim) for each modality of `encoders`."""
    return {name: embed_stored(film, encoder, device) for name, encoder in encoders.items()}


def embed_stored(film: StoredFilm, encoder: Encoder, device: Device = None) -> NDArray[np.float32]:
    """Return (shots, dim) for one encoder.

    Only what lies below the projection is kept, so that all models on one backbone share it.
    """

    if encoder.source.is_imported:
        return encoder.embed(film.material, device)
    base = encoder.without_projection() if encoder.projection_sizes else encoder
    # A user's encoder may read more of a film than its source.
    parts = PARTS_OF_SOURCE[base.source] if is_built_in(base) else PARTS
    features = film.embeddings(base.hash, lambda: base.embed(film.material, device), parts)
    return encoder.project(features)
