"""The filters are those that released models were trained on, whatever state their cache is in."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

from scenecol.errors import ScenecolError
from scenecol.media import mel

# In decibels, every ninth band of one step of `sweep()`, as release 0.1 computed them.
RELEASED_LEVELS = [-67.27, -51.96, -36.71, -25.48, -17.0, -11.32, -11.44, -40.34]


def sweep():
    """One step of a tone that passes through all frequencies."""
    return np.sin(np.pi * np.arange(mel.STEP_SAMPLES) ** 2 / (2 * mel.STEP_SAMPLES), dtype="f4")


def filters_of_a_new_run():
    return mel.mel_filters.__wrapped__()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_levels_are_those_of_the_release():
    assert mel.mel_decibels(sweep())[0, ::9] == pytest.approx(RELEASED_LEVELS, abs=0.01)


def test_neighbouring_filters_share_each_frequency_between_them():
    filters = mel.mel_filters()
    first_peak, last_peak = filters.argmax(axis=1)[[0, -1]]
    assert filters.sum(axis=0)[first_peak + 1 : last_peak] == pytest.approx(1)


def test_librosas_filters_never_load_in_the_calling_process(cache):
    script = (
        "import sys; from scenecol.media import mel; mel.mel_filters();"
        "print(sys.modules.keys() & {'librosa.filters', 'numba', 'scipy'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_only_the_first_run_needs_librosa(cache, tmp_path, monkeypatch):
    first = filters_of_a_new_run()
    (tmp_path / "librosa.py").write_text("raise ImportError")
    monkeypatch.syspath_prepend(tmp_path)
    assert np.array_equal(filters_of_a_new_run(), first)
    shutil.rmtree(cache)
    with pytest.raises(ScenecolError, match="librosa could not make the mel filters"):
        filters_of_a_new_run()


def test_a_damaged_cache_is_made_again(cache):
    expected = filters_of_a_new_run()
    [path] = cache.rglob("*.zlib")
    whole = path.read_bytes()
    path.write_bytes(whole[:500] + bytes(4) + whole[504:])
    assert np.array_equal(filters_of_a_new_run(), expected)
    assert path.read_bytes() == whole


def test_an_unwritable_cache_only_costs_time(cache):
    cache.write_text("A file stands where the folder would be.")
    filters = filters_of_a_new_run()
    assert filters.shape == (64, 321) and filters.max() == pytest.approx(1, abs=0.01)
