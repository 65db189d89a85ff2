"""What is kept of an encoder's work is used again only for the same encoder and the same input."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from scenecol import Library, import_movienet
from scenecol.library.film import intact
from scenecol.models.encoder import Encoder
from scenecol.models.folder import model_hash
from scenecol.models.model import Model
from scenecol.models.picture import Colour, KeyframeEncoder
from scenecol.models.sound import SoundStatistics
from scenecol.pipeline.stored import embed_stored
from tests.libraries import picture_library
from tests.movienet import synthetic_film, write_movienet

SOURCE = """
GAIN = 1
def scaled(values): return values * GAIN
class Pixels(KeyframeEncoder):
    kind = "test-pixels"
    power = 1
    def __init__(self, size=(4, 4), keyframes=(1,), shift=0):
        super().__init__(size, keyframes)
        self.shift = shift
    def features(self, inputs): return scaled(inputs.flatten(1).float() ** self.power + self.shift)
"""


@pytest.fixture
def films(tmp_path):
    return picture_library(tmp_path / "library").films()


@pytest.fixture
def pixels(monkeypatch):
    """Define an encoder as a notebook does, where no source file can be looked at."""
    monkeypatch.setattr(Encoder, "kinds", dict(Encoder.kinds))

    def define(source):
        names = {"__name__": "__main__", "KeyframeEncoder": KeyframeEncoder}
        exec(source, names)
        return names["Pixels"]()

    return define


def is_fresh(film, encoder):
    expected = encoder.embed(Library(film.folder.parents[1]).film(film.id).material, "cpu")
    return np.array_equal(embed_stored(film, encoder, "cpu"), expected)


@pytest.mark.parametrize(
    "edit",
    [
        (".float() **", ".float().neg() **"),
        ("GAIN = 1", "GAIN = 2"),
        ("values * GAIN", "values + GAIN"),
        ("power = 1", "power = 2"),
        ("shift=0", "shift=1"),
    ],
)
def test_an_edited_encoder_embeds_again(films, pixels, edit):
    embed_stored(films[0], pixels(SOURCE), "cpu")
    assert pixels(f"# A comment.\n{SOURCE}").hash == pixels(SOURCE).hash
    assert is_fresh(films[0], pixels(SOURCE.replace(*edit)))


def test_a_subclass_does_not_get_its_parent_s_embeddings(films):
    class Darker(Colour):
        def features(self, inputs):
            return super().features(inputs // 2)

    embed_stored(films[0], Colour(), "cpu")
    assert is_fresh(films[0], Darker())


def test_a_model_with_an_edited_encoder_has_other_cached_results(pixels, tmp_path):
    Model.load().with_encoders({"pixels": pixels(SOURCE)}).save(tmp_path)
    before = model_hash(tmp_path)
    pixels(SOURCE.replace("GAIN = 1", "GAIN = 2"))
    assert model_hash(tmp_path) != before


def test_every_process_gives_an_encoder_the_same_hash():
    code = "from scenecol.models.model import Model\n"
    code += "for encoder in Model.load().encoders.values(): print(encoder.hash)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    encoders = Model.load().encoders.values()
    assert printed.split() == [encoder.hash for encoder in encoders]


def test_new_keyframes_sound_or_times_are_embedded_again(films):
    film, other = films
    embed_stored(film, Colour(), "cpu"), embed_stored(film, SoundStatistics(), "cpu")
    for name in ("keyframes.bin", "keyframes.npy", "log_mel.npy"):
        shutil.copy2(other.folder / name, film.folder / name)
    assert is_fresh(film, Colour()) and is_fresh(film, SoundStatistics())
    halved = [replace(s, start=s.start / 2, end=s.end / 2) for s in film.timeline.shots]
    film.set_timeline(replace(film.timeline, shots=tuple(halved)), film.relpath)
    assert is_fresh(film, SoundStatistics())
    assert len(list(film.folder.glob("embeddings/*"))) == 2


def test_a_copied_library_keeps_its_embeddings(films, tmp_path):
    embed_stored(films[0], Colour(), "cpu")
    copy = Library(shutil.copytree(tmp_path / "library", tmp_path / "copy")).films()[0]
    copy.set_features("look", np.ones((12, 2)))
    assert len(copy.embeddings(Colour().hash, compute=pytest.fail)) == 12


def test_linked_keyframes_that_change_on_disk_are_embedded_again(tmp_path):
    root = write_movienet(tmp_path / "movienet", [synthetic_film(n) for n in range(6)], tars=False)
    import_movienet(root, tmp_path / "library")
    first, second, *_ = Library(tmp_path / "library").films()
    embed_stored(first, Colour(), "cpu")
    path = first.keyframes.path / "shot_0003_img_1.jpg"
    before = path.stat()
    path.write_bytes(second.keyframes.jpeg(9, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert is_fresh(first, Colour())


@pytest.mark.parametrize("name", ["shots.json", "keyframes.bin", "log_mel.npy", "labels.json"])
def test_a_film_with_a_damaged_part_is_left_out_in_one_line(films, name, caplog):
    (films[0].folder / name).write_bytes(b"damaged")
    assert intact(films, labels=True) == films[1:]
    [line] = caplog.messages
    assert name in line and "elete" not in line
