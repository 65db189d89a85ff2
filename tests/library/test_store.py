import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from scenecol import Library
from scenecol.errors import FormatError, LibraryError, OutputError
from scenecol.library import layout, store
from scenecol.library.overview import overview
from scenecol.models.picture import Colour
from scenecol.pipeline.stored import embed_stored
from tests.libraries import contents, full_disk

VERSION_1 = Path(__file__).with_name("version-1")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "library")


def read_all(folder):
    library = Library(folder)
    return overview(library), [film.material for film in library.films()]


def test_a_library_of_version_1_opens(old):
    """Never write this fixture again: it stands for what users already have."""
    [film] = Library(old).films("train")
    assert (film.name, film.duration, film.labels.partial) == ("tiny", 0.6, True)
    assert [shot.start_frame for shot in film.timeline.shots] == [0, 5, 10]
    assert film.labels.boundaries.tolist() == [False, True]
    assert film.features["look"].tolist() == [[0, 1], [2, 3], [4, 5]]
    assert film.log_mel.shape == (15, 64)
    assert len(embed_stored(film, Colour(), "cpu")) == 3


@pytest.mark.parametrize("name", sorted(path.name for path in VERSION_1.rglob("*.json")))
def test_newer_and_damaged_files_are_named(old, name, caplog):
    [path] = old.rglob(name)
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"version": 2}))
    with pytest.raises(FormatError, match=f"{name}: has format version 2.*Upgrade"):
        read_all(old)
    if name != layout.MARKER:
        path.write_text(json.dumps({"format": record["format"], "version": 1}))
        try:
            read_all(old)
            message = caplog.text
        except LibraryError as error:
            message = str(error)
        assert f"{name}: is " in message and "damaged" in message and "elete" not in message


def test_a_pickled_array_is_not_loaded(old):
    np.save(next(old.rglob("keyframes.npy")), np.array([{}]))
    with pytest.raises(LibraryError, match=r"keyframes\.npy: is missing or damaged"):
        read_all(old)


@pytest.mark.parametrize("relpath", ["../../tiny.mkv", "/tiny.mkv"])
def test_a_film_s_name_cannot_lead_out_of_an_output_folder(old, relpath):
    [path] = old.rglob("film.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"relpath": relpath}))
    library = Library(old)
    assert library.films() == [] and "film.json: is missing or damaged" in library.damaged[0]


def test_embeddings_are_kept_for_each_encoder_and_shared_by_its_projections(old):
    [film] = Library(old).films()
    projected = Colour().set_projection([484, 4])
    expected = projected.embed(film.material, "cpu")
    embed_stored(film, Colour(), "cpu")
    [kept] = film.folder.glob("embeddings/*")
    kept.write_bytes(b"damaged")
    assert np.allclose(embed_stored(film, projected, "cpu"), expected)
    (film.folder / "keyframes.bin").unlink()
    assert np.allclose(embed_stored(film, projected, "cpu"), expected)
    with pytest.raises(LibraryError):
        embed_stored(film, Colour(keyframes=[0]), "cpu")


def test_a_film_that_does_not_fit_on_the_disk_leaves_nothing(old):
    before, [film] = contents(old), Library(old).films()
    with full_disk(2000), pytest.raises(OutputError, match="free space"):
        Library(old).add("second", film.material, film.relpath)
    assert contents(old) == before


def test_only_the_half_written_films_of_dead_commands_are_swept(old):
    dead, live = old / "films/.partial-dead", old / "films/.partial-live"
    dead.mkdir()
    live.mkdir()
    with store._claim(live):
        assert len(Library.create(old).films()) == 1
        assert live.exists() and not dead.exists()
