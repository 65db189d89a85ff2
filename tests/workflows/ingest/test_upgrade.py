"""A library of release 0.1 is brought up to date, and loses nothing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from scenecol import (
    Library,
    convert_chapters,
)
from scenecol.errors import FilmError
from scenecol.library.matching import check_source
from scenecol.library.parts.identity import read_film
from scenecol.library.parts.labels import Labels
from scenecol.pipeline.scan import extract
from scenecol.support import fingerprints
from tests.libraries import (
    Archive,
    edit_between_samples,
    large_film,
    settled,
    small_film,
)

pytestmark = pytest.mark.usefixtures("jobs")
RELEASED = Path(__file__).parents[2] / "library/release-0.1"


@pytest.fixture
def released(tmp_path):
    """Written by release 0.1, so never write it again. Only its paths were changed.

    Each film had a label at 1.8 s and a split. Then `retagged` got a title, `emptied` became an
    empty file, `card` became another film and `download` was finished. The next ingest retired all
    four.
    """
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("library/*/*/film.json"):
        record = json.loads(path.read_text())
        source = tmp_path / "films" / record["relpath"]
        path.write_text(json.dumps(record | {"source": str(source)}))
    archive = Archive(tmp_path)
    archive.path = archive.films / "kept.mkv"
    return archive


def test_what_release_0_1_retired_comes_back(released, jobs):
    ids = {film.name: film.id for film in released.library.films()}
    assert not released.ingest().added
    assert released.state() == {
        "kept": ([1.8], ["train"]),
        "retagged": ([1.8], ["test"]),
        "emptied": ([1.8], ["val"]),
        "download": ([1.8], ["val"]),
        "card": (None, []),
        "card-5d48c039": ([1.8], ["test"]),
    }
    assert ids.items() <= {film.name: film.id for film in released.library.films()}.items()
    assert list(released.library.film("retagged").features) == ["look"]
    assert set(jobs) == {"read"}, "nothing is decoded"


@pytest.mark.parametrize("detector", ["learned", "histogram"])
@pytest.mark.parametrize("name", ["kept.mkv", "moved/renamed.mkv"])
def test_a_film_of_release_0_1_is_known_though_it_was_chaptered_first(released, name, detector):
    before = released.library.film("kept")
    convert_chapters(released.path, released.write("c.txt", "0:00 A\n0:01 B\n"), [], in_place=True)
    (released.films / "moved").mkdir()
    path = released.path.rename(released.films / name)
    assert not released.ingest(detector=detector).added
    film = released.library.film(before.id)
    assert (film.source, list(film.features)) == (path, ["look"])
    assert released.state()[path.stem] == ([1.8], ["train"])


def test_the_source_of_a_film_of_release_0_1_is_checked_by_its_keyframes(released):
    original = released.path.read_bytes()
    shutil.copy(released.films / "card.mkv", released.path)  # It has the very same cuts.
    with pytest.raises(FilmError, match="holds other pictures"):
        check_source(released.library.film("kept"))
    released.path.write_bytes(original)
    convert_chapters(released.path, released.write("c.txt", "0:00 A\n0:01 B\n"), [], in_place=True)
    check_source(released.library.film("kept"))
    assert released.library.film("kept").identity.pictures


def test_the_next_card_takes_nothing_from_a_film_of_release_0_1(released):
    old = released.library.film("kept")
    small_film(released.path, seed=9, lengths=(20, 25, 20))
    assert released.ingest().added == ["kept"]
    state = released.state()
    assert (state["kept"], state[f"kept-{old.id[:8]}"]) == ((None, []), ([1.8], ["train"]))


def test_an_edit_that_release_0_1_took_for_a_copy_gets_no_labels(tmp_path):
    archive = Archive(tmp_path)
    original = large_film(archive.films / "original.y4m")
    settled(edit_between_samples(Path(shutil.copy(original, archive.films / "edit.y4m"))))
    material, labels = extract(original), Labels(np.array([True]))
    film_id = fingerprints.sampled_fingerprint(original)
    Library.create(archive.folder).add(film_id, material, Path(original.name), labels)
    assert archive.ingest().added == ["edit"]
    assert archive.state() == {"edit": (None, []), "original": ([4.0], [])}
    assert archive.library.film(film_id).identity.content == read_film(original)[1].content


def test_of_a_film_that_release_0_1_stored_twice_only_the_mended_one_counts(tmp_path, ffmpeg):
    archive = Archive(tmp_path)
    first = small_film(archive.films / "first.mkv")
    second = ffmpeg(
        "-i", first, "-c", "copy", "-metadata", "title=New", archive.films / "second.mkv"
    )
    for path in (first, second):
        film_id = fingerprints.sampled_fingerprint(path)
        Library.create(archive.folder).add(film_id, extract(path), Path(path.name))
    (archive.library.film("second").folder / "keyframes.bin").unlink()
    outcome = archive.ingest()
    assert (outcome.updated, outcome.unchanged) == (["second"], ["first"])
