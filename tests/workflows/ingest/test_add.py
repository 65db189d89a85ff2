"""A new film replaces a stored one only if it is a repaired copy or a new encode of it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from scenecol import (
    import_splits,
    ingest_films,
)
from scenecol.errors import FilmError, FormatError
from scenecol.library.matching import check_source
from scenecol.library.parts.labels import Labels
from scenecol.pipeline.scan import extract
from tests.films import scenery, write_film
from tests.libraries import (
    Archive,
    check_whole,
    edit_between_samples,
    large_film,
    settled,
    small_film,
)

pytestmark = pytest.mark.usefixtures("jobs")


@pytest.mark.parametrize("share", [0, 0.01, 0.15, 0.6])
def test_a_failed_copy_retires_nothing(archive, share):
    whole = archive.path.read_bytes()
    archive.path.write_bytes(whole[: int(share * len(whole))])
    archive.ingest(failures=1)
    assert archive.state() == {"movie": ([2.8], ["test"])}
    with pytest.raises(FilmError):
        check_source(archive.library.film("movie"))
    archive.path.write_bytes(whole)
    assert archive.ingest().unchanged == ["movie"]
    check_whole(archive)


@pytest.mark.parametrize("share", [0.2, 0.3])
def test_a_failed_copy_of_full_size_is_no_new_film(archive, ffmpeg, share):
    remux = archive.root / "new.mp4"
    archive.replace(ffmpeg("-i", archive.path, "-c", "copy", "-movflags", "faststart", remux))
    archive.ingest()
    whole = archive.path.read_bytes()
    archive.path.write_bytes(whole[: int(share * len(whole))].ljust(len(whole), b"\0"))
    archive.ingest(failures=1)
    assert archive.state() == {"movie": ([2.8], ["test"])}


def fixed_camera(path, seed, lengths=(75, 75, 75, 75), walks=True):
    """Two cameras take turns on a set that never changes. Someone small wanders through it."""
    random, pictures = np.random.default_rng(seed), []
    for shot, length in enumerate(lengths):
        place, view = random.integers(0, 80), scenery(shot % 2, 96, 54)
        for _ in range(length):
            place = np.clip(place + random.integers(-3, 4), 0, 88) if walks else 40
            picture = view + random.normal(0, 2, (54, 96, 3))
            picture[30:44, place : place + 6] = 40
            pictures.append(picture.clip(0, 255).astype(np.uint8))
    return write_film(path, pictures, options={"g": "10"})


@pytest.mark.parametrize("first", ["whole", "cut short", "without digests"])
@pytest.mark.parametrize(
    ("lengths", "walks"), [((75,) * 4, False), ((75,) * 4, True), ((90, 80, 85, 75, 75), True)]
)
def test_a_fixed_camera_s_next_recording_is_another_film(tmp_path, first, lengths, walks):
    archive = Archive(tmp_path)
    data = fixed_camera(archive.path, 1, walks=walks).read_bytes()
    if first == "cut short":
        archive.path.write_bytes(data[: int(0.9 * len(data))])
    archive.ingest()
    archive.label("0:06\n")
    old = archive.library.film("movie")
    if first == "without digests":
        (old.folder / "identity.json").unlink()
    fixed_camera(archive.path, 2, lengths, walks)
    assert archive.ingest().added == ["movie"]
    assert archive.state() == {"movie": (None, []), f"movie-{old.id[:8]}": ([6.0], ["test"])}


def test_the_start_of_a_fixed_camera_s_recording_joins_its_split(tmp_path, ffmpeg):
    archive = Archive(tmp_path)
    fixed_camera(archive.path, 1, lengths=(75,) * 8)
    archive.ingest()
    archive.label("0:06\n")
    archive.replace(ffmpeg("-i", archive.path, "-t", 5.6, "-c", "copy", tmp_path / "start.mkv"))
    assert archive.ingest().added == ["movie"]
    assert archive.state()["movie"] == (None, ["test"])


def test_a_master_that_makes_way_for_its_proxy_keeps_its_labels(archive):
    master = archive.path.rename(archive.films / "master.mkv")
    small_film(archive.path, crf="32")
    assert archive.ingest().added == ["movie"]
    assert archive.state() == {"master": ([2.8], ["test"]), "movie": (None, ["test"])}
    assert archive.library.film("master").source == master


def test_a_new_encode_takes_the_film_s_place(archive):
    old_id = archive.library.film("movie").id
    archive.replace(small_film(archive.root / "new.mp4", crf="32", g="25"))
    assert archive.ingest().updated == ["movie"]
    film = check_whole(archive)
    assert old_id != film.id and old_id in film.ids
    assert list(archive.folder.glob(f"superseded/{old_id}*/labels.json"))


def test_a_trimmed_edit_joins_the_split_of_the_whole(archive, ffmpeg):
    whole = f"movie-{archive.library.film('movie').id[:8]}"
    archive.replace(ffmpeg("-ss", 1.5, "-i", archive.path, archive.root / "trimmed.mkv"))
    assert archive.ingest().added == ["movie"]
    assert archive.state() == {"movie": (None, ["test"]), whole: ([2.8], ["test"])}
    both = archive.write("both.csv", f"movie,train\n{whole},test\n")
    with pytest.raises(FormatError, match="other edits of it, in both train and test"):
        import_splits(both, archive.folder, force=True)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4"])
def test_a_filled_hole_gives_the_labels_their_own_cuts(tmp_path, suffix):
    archive = Archive(tmp_path)
    path = small_film(archive.films / f"movie{suffix}", lengths=(50, 50, 30, 30, 50, 50))
    whole = path.read_bytes()
    start, stop = (int(share * len(whole)) for share in (0.33, 0.6))
    path.write_bytes(whole[:start] + bytes(stop - start) + whole[stop:])
    archive.ingest()
    assert archive.library.film("movie").timeline.warnings
    archive.label("0:02\n0:05.2\n0:08.4\n")
    path.write_bytes(whole)
    assert archive.ingest().updated == ["movie"]
    assert archive.state() == {"movie": ([2.0, 5.2, 8.4], ["test"])}
    film = archive.library.film("movie")
    assert film.timeline == extract(path).timeline and not film.labels.partial


def test_a_finished_download_has_the_labels_of_its_start(tmp_path):
    archive = Archive(tmp_path)
    whole = small_film(archive.path, lengths=(30, 40, 30, 40, 80)).read_bytes()
    archive.path.unlink()
    part = tmp_path / "movie.mkv.part"
    part.write_bytes(whole[: len(whole) // 2])
    ingest_films(part, archive.folder)
    archive.library.film("movie.mkv").set_labels(
        Labels(np.arange(archive.library.film("movie.mkv").shot_count - 1) == 0)
    )
    part.unlink()
    archive.path.write_bytes(whole)
    assert archive.ingest().updated == ["movie"]
    assert archive.state() == {"movie": ([1.2], [])}
    assert archive.library.film("movie").labels.partial, "nobody has seen its later cuts"


def test_an_edit_between_the_samples_is_no_copy(tmp_path):
    archive = Archive(tmp_path)
    first = settled(large_film(archive.films / "first.y4m"))
    archive.ingest()
    edit_between_samples(Path(shutil.copy(first, archive.films / "second.y4m")))
    assert archive.ingest().added == ["second"]
    (archive.films / "second.y4m").unlink()
    before = archive.library.film("first").id
    edit_between_samples(first)
    archive.ingest()
    assert archive.library.film(str(first)).id != before
