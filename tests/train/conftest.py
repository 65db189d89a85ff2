import numpy as np
import pytest

from scenecol.library.parts.labels import Labels
from tests.libraries import feature_library


@pytest.fixture
def labelled(tmp_path):
    """Four films whose scenes show in `place`, while `decoy` changes at other cuts."""
    library = feature_library(tmp_path / "library", films=4, shots=64)
    for seed, film in enumerate(library.films()):
        random = np.random.default_rng(seed)
        for name in ("decoy", "place"):
            scenes = np.cumsum(random.random(64) < 0.15)
            film.set_features(
                name, random.normal(size=(64, 16))[scenes] + random.normal(size=(64, 16))
            )
        film.set_labels(Labels(np.diff(scenes) > 0))
    return library
