import numpy as np
import pytest

from scenecol.media.film import Film
from scenecol.media.pictures import inside_bars, pictures_at, tone_map
from scenecol.media.reel import Reel
from tests.films import write_film

PQ, HLG = 16, 18


@pytest.mark.parametrize(
    "options", [{"g": "30"}, {"x264-params": "open-gop=1:keyint=24:bframes=8"}]
)
def test_any_frame_is_found_by_its_number(tmp_path, options):
    ramp = (np.full((36, 64, 3), 30 + 10 * (n % 20), np.uint8) for n in range(240))
    film = Film.open(write_film(tmp_path / "ramp.mkv", ramp, options=options | {"crf": "5"}))
    numbers = np.random.default_rng(0).choice(240, 30, replace=False)
    reel = Reel.scan(film, "keyframes", (8, 8))
    reel.fetch(numbers)
    exact = dict(pictures_at(film, numbers))
    for number, thumbnail in zip(numbers, reel.pictures(numbers), strict=True):
        levels = [thumbnail.mean(), np.mean(exact[number])]
        assert levels == pytest.approx([30 + 10 * (number % 20)] * 2, abs=3)


def test_bars_are_cropped_but_a_dark_sky_is_not():
    greys = np.full((5, 100, 160), 120)
    greys[:, :30] = 0
    assert inside_bars(greys) == (0, 0, 160, 100)
    greys[:, :, :20] = greys[:, :, -20:] = 0
    assert inside_bars(greys) == (20, 0, 140, 100)


@pytest.mark.parametrize(("transfer", "reference_white"), [(PQ, 0.58), (HLG, 0.75)])
def test_hdr_greys_stay_grey_and_span_the_range(transfer, reference_white):
    signal = np.uint16(np.outer([0, reference_white, 1], [65535] * 3))
    black, white, peak = tone_map(signal[None], transfer)[0].tolist()
    assert (black, peak) == ([0] * 3, [255] * 3)
    assert len(set(white)) == 1 and 200 < white[0] < 240
