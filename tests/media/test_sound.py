import librosa
import numpy as np
import pytest
import torch

from scenecol.media import sound
from scenecol.media.film import Film
from scenecol.timeline.material import MEL_BANDS, decibels
from tests.films import pan, tone, write_film


def test_mel_levels_agree_with_librosa():
    samples = np.random.default_rng(0).normal(0, 0.1, 50 * sound.STEP_SAMPLES).astype(np.float32)
    size = sound.STEP_SAMPLES
    filters = librosa.filters.mel(
        sr=sound.SAMPLE_RATE, n_fft=size, n_mels=MEL_BANDS, htk=True, norm=None
    )
    framing = {"hop_length": size, "window": torch.hann_window(size), "center": False}
    spectrum = torch.stft(torch.tensor(samples), size, **framing, return_complex=True).numpy()
    expected = 10 * np.log10(filters @ np.abs(spectrum / (size / 4)) ** 2).T
    assert sound.mel_decibels(samples) == pytest.approx(expected, abs=0.01)


def test_a_tone_is_heard_when_and_as_loud_as_it_plays(tmp_path):
    samples = np.concatenate([tone(0, 9), tone(1000, 2), tone(0, 1)])
    film = write_film(tmp_path / "a.mkv", pan(0, 300, 64, 36), samples, sound_codec="flac")
    loudest = decibels(sound.log_mel(Film.open(film))).max(axis=1)
    assert np.flatnonzero(loudest > -20)[[0, -1]].tolist() == [225, 274]
    assert loudest[250] == pytest.approx(20 * np.log10(0.3), abs=2)


def test_a_silent_track_is_no_sound(tmp_path):
    film = write_film(tmp_path / "a.mkv", pan(0, 25, 64, 36), tone(0, 1))
    assert sound.log_mel(Film.open(film)) is None
