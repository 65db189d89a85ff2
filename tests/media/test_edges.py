import numpy as np

from scenecol.media.edges import canny


def step(height):
    """Dark on the left, and `height` brighter on the right; it may differ from row to row."""
    return np.outer(np.broadcast_to(height, 24), np.arange(24) >= 12).astype(np.float32)


def test_an_edge_is_one_pixel_wide_either_way_up():
    upright, lying = canny(np.stack([step(100), step(100).T]))
    assert (upright.sum(axis=1) == 1).all()
    assert upright[:, 11:13].sum() == 24
    assert (lying == upright.T).all()


def test_a_faint_edge_counts_only_if_it_joins_a_strong_one_in_its_own_picture():
    faint, joined = canny(np.stack([step(20), step(np.linspace(20, 50, 24))]))
    assert not faint.any()
    assert joined[:, 11:13].any(axis=1).all()
