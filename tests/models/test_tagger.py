import numpy as np
import pytest
from timm.data import ImageNetInfo

from scenecol.media.film import Film
from scenecol.media.pictures import pictures_at
from scenecol.models.tagger import Tagger
from tests.films import scenery


def test_a_picture_is_tagged_alike_in_any_batch():
    pictures = np.stack([scenery(seed, 96, 64) for seed in range(9)])
    together, alone = (Tagger("cpu").probabilities(some) for some in (pictures, pictures[-1:]))
    assert together.sum(axis=1) == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(together[-1:], alone, atol=1e-4)


def test_a_rally_has_a_racing_car(data):
    frames = pictures_at(Film.open(data / "footage" / "rally.mp4"), range(100, 500, 50), 224)
    best = Tagger("cpu").probabilities(np.array([picture for _, picture in frames])).argmax(axis=1)
    assert "racer, race car, racing car" in map(ImageNetInfo().index_to_description, best)
