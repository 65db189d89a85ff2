import numpy as np
from PIL import Image, ImageFilter

from scenecol.media.quality import canny, sharpness, small_grey
from tests.films import scenery


def measure(picture):
    return sharpness(small_grey(picture))


def test_blur_fading_and_mixing_all_lower_sharpness():
    one, other = (Image.fromarray(scenery(seed)) for seed in (1, 2))
    degraded = one.filter(ImageFilter.GaussianBlur(5)), one.point(lambda level: level // 2)
    assert max(map(measure, degraded)) < 0.8 * measure(one)
    assert measure(Image.blend(one, other, 0.5)) < 0.8 * min(measure(one), measure(other))


def test_a_logo_and_a_border_count_for_nothing():
    picture = np.pad(np.zeros((260, 470), np.uint8), 5, constant_values=255)
    picture[12:36, 410:465] = 255
    assert measure(Image.fromarray(picture)) == 0


def step(height):
    """Dark on the left, and `height` brighter on the right; it may differ from row to row."""
    return np.outer(np.broadcast_to(height, 24), np.arange(24) >= 12).astype(np.float32)


def test_an_edge_is_one_pixel_wide_either_way_up():
    upright, lying = canny(np.stack([step(100), step(100).T]), low=4, high=10)
    assert (upright.sum(axis=1) == 1).all()
    assert upright[:, 11:13].sum() == 24
    assert (lying == upright.T).all()


def test_a_faint_edge_counts_only_if_it_joins_a_strong_one_in_its_own_picture():
    faint, joined = canny(np.stack([step(20), step(np.linspace(20, 50, 24))]), low=4, high=10)
    assert not faint.any()
    assert joined[:, 11:13].any(axis=1).all()
