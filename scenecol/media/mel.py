"""The mel spectrogram of mono samples, through librosa's filters.

Importing those takes a second, so they are made once and kept in the cache folder. To make them,
this module runs as a program. The filters, numba and SciPy then load in a process of their own,
where they cannot meet another thread's imports or a fork.
"""

import os
import subprocess
import sys
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from scenecol.errors import OutputError, ScenecolError
from scenecol.support import files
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
    from librosa.version import version  # It is quick: librosa loads its parts only on use.

    name = f"librosa-{version}-htk-{SAMPLE_RATE}-{STEP_SAMPLES}-{MEL_BANDS}"
    path = files.cache_folder() / "mel-filters" / f"{name}.zlib"
    with suppress(OSError, zlib.error):
        return _unpack(path.read_bytes())
    packed = _run_as_program()
    with suppress(OutputError):
        files.write_bytes(path, packed)
    return _unpack(packed)


def _unpack(packed: bytes) -> np.ndarray:
    """zlib checks a checksum, so a damaged file is never taken for other filters."""
    return np.frombuffer(zlib.decompress(packed), np.float32).reshape(MEL_BANDS, -1)


def _run_as_program() -> bytes:
    try:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "filters")
            environment = os.environ | {
                "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
                "NUMBA_CACHE_DIR": folder,  # librosa cannot be imported without a writable one.
            }
            command = [sys.executable, "-P", "-m", __name__, str(output)]
            subprocess.run(command, env=environment, input=b"", capture_output=True, check=True)
            return output.read_bytes()
    except (OSError, subprocess.CalledProcessError) as error:
        raise ScenecolError(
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


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(zlib.compress(_librosa_filters().tobytes()))
