"""Labels, splits and features belong to a film's pictures, whatever happens to its file."""

import shutil
import subprocess
from pathlib import Path

import pytest

from scenecol import (
    convert_chapters,
    export_labels,
    import_labels,
    import_splits,
)
from scenecol.errors import FilmError, FormatError
from scenecol.library.matching import check_source
from scenecol.pipeline.scan import extract
from tests.libraries import check_whole, settled, small_film

pytestmark = pytest.mark.usefixtures("jobs")


def test_an_unchanged_file_is_not_read_again(archive, jobs):
    settled(Path(shutil.copy(archive.path, archive.films / "spare.mkv")))
    assert archive.ingest().unchanged == archive.ingest().unchanged == ["movie"]
    assert jobs == ["read_and_add"], "only the copy is read, and only once"


def test_a_tag_edit_changes_nothing(archive, program, jobs):
    subprocess.run([program("mkvpropedit"), "-q", archive.path, "--set", "title=New"], check=True)
    check_whole(archive)
    assert archive.ingest().unchanged == ["movie"] and jobs == ["read"]
    check_whole(archive)


def test_our_own_chapters_change_nothing(archive):
    convert_chapters(archive.path, archive.write("c.txt", "0:00 A\n0:02.8 B\n"), [], in_place=True)
    check_whole(archive)
    assert archive.ingest().unchanged == ["movie"]
    check_whole(archive)
    assert import_labels(archive.path, archive.folder).unchanged == ["movie"]


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".ts"])
def test_a_remux_is_the_same_film(archive, ffmpeg, suffix):
    film_id = archive.library.film("movie").id
    remux = archive.root / f"new{suffix}"
    archive.replace(ffmpeg("-i", archive.path, "-c", "copy", "-metadata", "title=New", remux))
    assert not archive.ingest().added
    film = archive.library.film("movie")
    assert (film.id, film.source) == (film_id, archive.path)
    assert film.labels.boundaries.tolist() == [False, True, False]
    assert film.timeline == extract(archive.path).timeline


def test_the_next_card_is_another_film(archive, jobs):
    old, first_card = archive.library.film("movie"), archive.path.read_bytes()
    archive.library.set_splits({"test": ["movie.mkv"]})  # As if imported before the film came.
    settled(small_film(archive.path, seed=2))
    with pytest.raises(FilmError, match="holds other pictures"):
        check_source(old)
    assert archive.ingest().added == ["movie"]
    assert archive.state() == {"movie": (None, []), f"movie-{old.id[:8]}": ([2.8], ["test"])}
    jobs.clear()
    assert archive.ingest().unchanged == ["movie"] and not jobs
    archive.path.write_bytes(first_card)
    assert not archive.ingest().added
    assert archive.state()["movie"] == ([2.8], ["test"])


def test_a_copy_s_name_is_a_name_of_the_film(archive, ffmpeg):
    ffmpeg("-i", archive.path, "-c", "copy", archive.films / "spare.mp4")
    archive.ingest()
    labels = archive.write("spare.txt", "0:02.8\n")
    assert import_labels(labels, archive.folder).unchanged == ["movie"]
    both = archive.write("both.csv", "movie,test\nspare,train\n")
    with pytest.raises(FormatError, match="movie in both train and test"):
        import_splits(both, archive.folder)


def test_exported_labels_return_to_their_pictures_not_to_their_name(archive):
    old, lists = archive.library.film("movie"), archive.root / "lists"
    export_labels(archive.folder, lists)
    small_film(archive.path, seed=2)
    archive.ingest()
    export_labels(archive.folder, lists)
    (old.folder / "labels.json").unlink()
    assert len(paths := list(lists.iterdir())) == 2
    assert not import_labels(paths, archive.folder).failures
    assert archive.state() == {"movie": (None, []), f"movie-{old.id[:8]}": ([2.8], ["test"])}


def test_excluded_files_are_not_ingested(archive):
    small_film(archive.films / "movie-sample.mkv", seed=2)
    assert not archive.ingest(exclude=["*sample*"]).added
