import numpy as np
from PIL import Image, ImageFilter

from scenecol.media.quality import sharpness, small_grey
from tests.films import scenery


def measure(picture):
    return sharpness(small_grey(picture))


def test_blur_fading_and_mixing_all_lower_sharpness():
    one, other = (Image.fromarray(scenery(seed)) for seed in (1, 2))
    spoilt = one.filter(ImageFilter.GaussianBlur(5)), one.point(lambda level: level // 2)
    assert max(map(measure, spoilt)) < 0.8 * measure(one)
    assert measure(Image.blend(one, other, 0.5)) < 0.8 * min(measure(one), measure(other))


def test_a_logo_and_a_border_count_for_nothing():
    picture = np.pad(np.zeros((260, 470), np.uint8), 5, constant_values=255)
    picture[12:36, 410:465] = 255
    assert measure(Image.fromarray(picture)) == 0
