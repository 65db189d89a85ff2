import numpy as np
import pytest

from scenecol.media import sound
from scenecol.media.film import Film
from scenecol.timeline.material import decibels
from tests.films import pan, tone, write_film


def test_a_tone_is_heard_when_and_as_loud_as_it_plays(tmp_path):
    samples = np.concatenate([tone(0, 9), tone(1000, 2), tone(0, 1)])
    film = write_film(tmp_path / "a.mkv", pan(0, 300, 64, 36), samples, sound_codec="flac")
    loudest = decibels(sound.log_mel(Film.open(film))).max(axis=1)
    assert np.flatnonzero(loudest > -20)[[0, -1]].tolist() == [225, 274]
    assert loudest[250] == pytest.approx(20 * np.log10(0.3), abs=2)


def test_a_silent_track_is_no_sound(tmp_path):
    film = write_film(tmp_path / "a.mkv", pan(0, 25, 64, 36), tone(0, 1))
    assert sound.log_mel(Film.open(film)) is None
