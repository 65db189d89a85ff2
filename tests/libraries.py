"""Small libraries with known scenes, and the means to compare and disturb them."""

import os
import shutil
import time
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np
import psutil
import pytest

from scenecol import import_labels, import_splits, ingest_films
from scenecol.library.importers.feature_files import timeline_of
from scenecol.library.matching import check_source
from scenecol.library.store import Library
from scenecol.support import fingerprints
from scenecol.timeline.material import MEL_BANDS, MEL_STEPS_PER_SECOND, Material
from tests.films import pan, tone, write_film
from tests.movienet import synthetic_film

SCENE_SHOTS = 8
LOOK = np.float32(np.eye(4, 2))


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
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def small_film(path, seed=1, lengths=(30, 40, 30, 40), hertz=220, **options):
    """A film with sound, and a keyframe every 10 frames, that is quick to make and to ingest."""
    shots = (pan(1000 * seed + shot, length, 96, 54) for shot, length in enumerate(lengths))
    sound = tone(hertz, sum(lengths) / 25)
    return write_film(path, chain(*shots), sound, options={"g": "10"} | options)


def large_film(path):
    """Uncompressed, so that it is larger than a fingerprint's samples. It is cut at frame 100."""
    return write_film(path, chain(pan(0, 100), pan(1, 120)), codec="rawvideo")


def edit_between_samples(path):
    """Change one byte, and keep the file's size, its dates and its sampled fingerprint."""
    before, samples = path.stat(), fingerprints.sampled_fingerprint(path)
    with path.open("r+b") as file:
        file.seek(fingerprints.SAMPLE_BYTES + 100)
        [byte] = file.read(1)
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 1]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert fingerprints.sampled_fingerprint(path) == samples
    return path


def settled(path):
    """Wait until the file is old enough to have a stamp."""
    wait_for(lambda: fingerprints.stamp(path), seconds=10)
    return path


class Archive:
    """A folder of films and its library."""

    def __init__(self, root):
        self.root, self.films, self.folder = root, root / "films", root / "library"
        self.path = self.films / "movie.mkv"
        self.films.mkdir(exist_ok=True)

    @property
    def library(self):
        return Library(self.folder)

    def ingest(self, failures=0, **options):
        outcome = ingest_films(self.films, self.folder, **options)
        assert len(outcome.failures) == failures, outcome.failures
        return outcome

    def write(self, name, text):
        (self.root / name).write_text(text)
        return self.root / name

    def label(self, text="0:02.8\n"):
        assert not import_labels(self.write("movie.txt", text), self.folder).failures
        import_splits(self.write("splits.csv", "movie,test\n"), self.folder)

    def replace(self, new):
        self.path.unlink()
        self.path = Path(shutil.move(new, self.films / f"movie{new.suffix}"))

    def state(self):
        """By name, each film's labelled seconds and its splits."""
        splits, state = self.library.splits, {}
        for film in self.library.films():
            labels, cuts = film.labels, np.round(film.timeline.shot_times[1:-1], 1)
            starts = labels and cuts[labels.boundaries].tolist()
            state[film.name] = starts, [split for split in splits if film.id in splits[split]]
        return state


def check_whole(archive):
    assert archive.state() == {"movie": ([2.8], ["test"])}
    film = archive.library.film("movie")
    assert np.array_equal(film.features["look"], LOOK)
    assert film.source == archive.path
    check_source(film)
    return film
