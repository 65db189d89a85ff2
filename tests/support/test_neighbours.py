import numpy as np
import pytest

from scenecol.support import neighbours


def brute_force(rows, window, count):
    found = np.full((len(rows), count), neighbours.NO_NEIGHBOUR)
    for shot, row in enumerate(rows):
        near = [other for other in range(len(rows)) if 0 < abs(other - shot) <= window]
        best = sorted(near, key=lambda other: -row @ rows[other])[:count]
        found[shot, : len(best)] = best
    return found


@pytest.mark.parametrize("shots", [1, 2, 9, 32, 33, 150])
@pytest.mark.parametrize(("window", "count"), [(1, 1), (8, 1), (8, 16), (40, 5)])
def test_the_window_search_equals_brute_force(shots, window, count):
    rows = np.random.default_rng(shots).normal(size=(shots, 12)).astype(np.float32)
    found = neighbours.nearest_in_window(rows, window, count)
    assert np.array_equal(found, brute_force(rows, window, count))


def test_identical_shots_never_choose_themselves():
    found = neighbours.nearest_in_window(np.ones((100, 4)), 3, 2)
    assert set(np.abs(found - np.arange(100)[:, None]).flat) <= {1, 2, 3}


def test_the_search_on_a_gpu_equals_brute_force():
    if not neighbours.gpu_count():
        pytest.skip("needs a GPU that FAISS can use")
    rows = np.random.default_rng(0).integers(-999, 999, (1200, 12)).astype(np.float32)
    assert np.array_equal(neighbours.nearest_in_window(rows, 8, 3, 0), brute_force(rows, 8, 3))


def test_nearest_gives_no_more_than_there_are():
    found = neighbours.nearest(np.array([[0.0]]), np.array([[3.0], [-1.0]]), 5)
    assert found.tolist() == [[1, 0]]
