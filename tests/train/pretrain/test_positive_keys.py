import numpy as np
import pytest

from scenecol.train.pretrain.positive_keys import draw_offsets, nearest_offsets
from scenecol.train.pretrain.settings import load_settings


def settings(*overrides):
    return load_settings(None, overrides)


@pytest.mark.parametrize(
    ("keys", "possible"),
    [("self", {0}), ("adjacent", {-1, 1}), ("random", {-2, -1, 1, 2}), ("nearest", {-2, -1, 1, 2})],
)
@pytest.mark.parametrize("shots", [2, 200])
def test_a_key_stays_in_its_window_and_film(keys, possible, shots):
    chosen, random = settings(f"keys={keys}", "window=2", "top_k=3"), np.random.default_rng(0)
    offsets = draw_offsets(nearest_offsets(random.normal(size=(shots, 5)), chosen), chosen, random)
    assert set(offsets) == {offset for offset in possible if abs(offset) < shots}
    assert set(offsets + np.arange(shots)) <= set(range(shots))


def test_the_nearest_key_is_by_cosine_not_length():
    rows = np.array([[1.0, 0.1], [1, 0], [50, 50]])
    assert nearest_offsets(rows, settings("top_k=1"))[:, 0].tolist() == [1, -1, -2]
