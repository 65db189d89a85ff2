"""The mel spectrogram of mono samples, through librosa's filters.

Importing those takes a second and brings in numba. So another process makes them, once, and they
are kept beside the pretrained networks.
"""

import sys
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from scenecol.errors import ModelError, OutputError, ScenecolError
from scenecol.support import files
from scenecol.support.processes import Remote
from scenecol.timeline.material import MEL_BANDS, MEL_FLOOR_DB, MEL_STEPS_PER_SECOND

SAMPLE_RATE = 16_000
STEP_SAMPLES = SAMPLE_RATE // MEL_STEPS_PER_SECOND


def mel_decibels(samples: np.ndarray) -> np.ndarray:
    """(steps, MEL_BANDS) from whole steps of mono samples. A full-scale tone is near 0 dB."""
    window = np.hanning(STEP_SAMPLES + 1)[:-1].astype(np.float32)
    window = window * 2 / window.sum()
    spectrum = np.fft.rfft(samples.reshape(-1, STEP_SAMPLES) * window)
    power = (spectrum.real**2 + spectrum.imag**2) @ mel_filters().T
    return 10 * np.log10(np.maximum(power, 10 ** (MEL_FLOOR_DB / 10)))


@cache
def mel_filters() -> np.ndarray:
    """(MEL_BANDS, frequencies) triangles of height 1 on the HTK mel scale."""
    # Both are quick to import: these packages load their parts only on use.
    from huggingface_hub.constants import HF_ASSETS_CACHE
    from librosa.version import version

    name = f"mel-librosa-{version}-htk-{SAMPLE_RATE}-{STEP_SAMPLES}-{MEL_BANDS}"
    path = Path(HF_ASSETS_CACHE, "scenecol", f"{name}.zlib")
    with suppress(OSError, zlib.error):
        return _unpack(path.read_bytes())
    packed = zlib.compress(_make_filters().tobytes())
    with suppress(OutputError):
        files.write_bytes(path, packed)
    return _unpack(packed)


def _unpack(packed: bytes) -> np.ndarray:
    """zlib checks a checksum, so a damaged file is never taken for other filters."""
    return np.frombuffer(zlib.decompress(packed), np.float32).reshape(MEL_BANDS, -1)


def _make_filters() -> np.ndarray:
    try:
        # librosa cannot be imported unless numba has a folder to write in.
        with tempfile.TemporaryDirectory() as folder:
            return Remote({"NUMBA_CACHE_DIR": folder}).call(_librosa_filters)
    except (OSError, ImportError, ScenecolError) as error:
        raise ModelError(  # Every film with sound would meet it.
            "librosa could not make the mel filters. Check that the temporary folder can be "
            f'written, and that `{sys.executable} -c "import librosa.filters"` works.'
        ) from error


def _librosa_filters() -> np.ndarray:
    import librosa

    # With `norm=None`, numba would first compile for ten seconds. So librosa's default scaling,
    # which gives each triangle an area of 1, is applied and undone.
    filters = librosa.filters.mel(
        sr=SAMPLE_RATE, n_fft=STEP_SAMPLES, n_mels=MEL_BANDS, htk=True, dtype=np.float64
    )
    corners_hertz = librosa.mel_frequencies(MEL_BANDS + 2, fmax=SAMPLE_RATE / 2, htk=True)
    areas = (corners_hertz[2:] - corners_hertz[:-2]) / 2
    return (filters * areas[:, None]).astype(np.float32)
