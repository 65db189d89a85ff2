"""Small libraries with known scenes, and the means to compare and disturb them."""

import resource
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from scenecol.library import Library
from scenecol.library.features import timeline_of
from scenecol.material import MEL_BANDS, MEL_STEPS_PER_SECOND, Material
from tests.movienet import synthetic_film

SCENE_SHOTS = 8


def spans(shots):
    """Shots of two seconds at 25 frames a second."""
    return 50 * np.arange(shots)[:, None] + [0, 49]


def feature_arrays(seed=0, shots=48):
    """The arrays of one .npz. A scene shows in 8 columns; 8 louder ones are noise."""
    random, scenes = np.random.default_rng(seed), np.arange(shots) // SCENE_SHOTS
    places = random.normal(size=(shots, 8))[scenes] + 0.2 * random.normal(size=(shots, 8))
    look = np.float32(np.hstack([places, 1.5 * random.normal(size=(shots, 8))]))
    return {"shots": spans(shots), "fps": 25, "labels": np.diff(scenes), "look": look}


def feature_library(folder, films=4, shots=48):
    """Unlabelled films named film-0, film-1... with the modality `look`."""
    library = Library.create(folder)
    for number in range(films):
        name, look = Path(f"film-{number}"), feature_arrays(number, shots)["look"]
        material = Material(timeline_of(name, spans(shots), 25), features={"look": look})
        library.add(f"id{number}", material, name)
    return library


class Jpegs(list):
    def jpeg(self, shot, position):
        return self[shot][position]


def picture_library(folder, films=2, shots=12):
    """Unlabelled films with keyframes and sound."""
    library = Library.create(folder)
    for number in range(films):
        name, size = Path(f"film-{number}"), (2 * shots * MEL_STEPS_PER_SECOND, MEL_BANDS)
        sound = np.random.default_rng(number).integers(80, 200, size, np.uint8)
        keyframes = Jpegs(synthetic_film(number, shots)[0])
        library.add(
            f"id{number}", Material(timeline_of(name, spans(shots), 25), keyframes, sound), name
        )
    return library


def contents(folder):
    """Every byte of a library's films, hidden leftovers too."""
    paths = sorted(Path(folder, "films").rglob("*"))
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in paths}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def full_disk(size):
    """Here and in new processes, writing a file fails past `size` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
