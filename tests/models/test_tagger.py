import numpy as np
import pytest

from scenecol.media.film import Film
from scenecol.media.pictures import pictures_at
from scenecol.models.tagger import BATCH, Tagger
from tests.films import scenery


def test_a_picture_is_tagged_alike_in_any_batch():
    pictures = np.stack([scenery(seed, 96, 64) for seed in range(BATCH + 1)])
    together, alone = (Tagger("cpu").probabilities(some) for some in (pictures, pictures[-1:]))
    assert together.sum(axis=1) == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(together[-1:], alone, atol=1e-4)


def test_a_rally_has_a_racing_car(data):
    frames = pictures_at(Film.open(data / "footage" / "rally.mp4"), range(100, 500, 50), 224)
    tags = Tagger("cpu").tags(np.stack([picture for _, picture in frames]))
    assert ("racer", "n04037443") in {(best.name, best.synset) for best, *_ in tags}
