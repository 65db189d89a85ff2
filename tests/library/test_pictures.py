"""Labels, splits and features belong to a film's pictures, whatever happens to its file."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from scenecol import (
    Library,
    convert_chapters,
    export_labels,
    import_labels,
    import_splits,
    ingest_films,
    pipeline,
)
from scenecol.errors import FilmError, FormatError
from scenecol.library.film import intact
from scenecol.library.parts.identity import read_film
from scenecol.library.parts.labels import Labels
from scenecol.library.sources import check_source
from scenecol.support import fingerprints
from tests.films import scenery, write_film
from tests.libraries import edit_between_samples, large_film, settled, small_film

pytestmark = pytest.mark.usefixtures("jobs")
RELEASED = Path(__file__).with_name("release-0.1")
LOOK = np.float32(np.eye(4, 2))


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


@pytest.fixture
def archive(tmp_path, jobs):
    """`movie` is cut at 1.2, 2.8 and 4 s. It has a label at 2.8 s, features and a split."""
    archive = Archive(tmp_path)
    settled(small_film(archive.path))
    archive.ingest()
    archive.label()
    archive.library.film("movie").set_features("look", LOOK)
    jobs.clear()
    return archive


def check_whole(archive):
    assert archive.state() == {"movie": ([2.8], ["test"])}
    film = archive.library.film("movie")
    assert np.array_equal(film.features["look"], LOOK)
    assert film.source == archive.path
    check_source(film)
    return film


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
    assert film.timeline == pipeline.extract(archive.path).timeline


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


def test_another_sound_track_is_stored_in_place_of_the_old(archive):
    before = np.array(archive.library.film("movie").log_mel)
    small_film(archive.path, hertz=880)
    assert archive.ingest().updated == ["movie"]
    film, fresh = check_whole(archive), pipeline.extract(archive.path)
    assert np.array_equal(film.log_mel, fresh.log_mel) and not np.array_equal(before, fresh.log_mel)
    assert film.timeline == fresh.timeline


def test_a_film_at_another_speed_keeps_its_labelled_cuts(archive, ffmpeg):
    slower = archive.root / "slow.mkv"
    archive.replace(ffmpeg("-itsscale", 2, "-i", archive.path, "-an", "-c", "copy", slower))
    with pytest.raises(FilmError, match="other times"):
        check_source(archive.library.film("movie"))
    assert archive.ingest().updated == ["movie"]
    assert archive.state() == {"movie": ([5.6], ["test"])}
    assert not archive.library.film("movie").has_sound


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
    assert film.timeline == pipeline.extract(path).timeline and not film.labels.partial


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


@pytest.mark.parametrize("damage", [b"", b"[1]", None])
@pytest.mark.parametrize(
    "names",
    [
        *("film.json", "shots.json", "identity.json", "film.json shots.json identity.json"),
        *("keyframes.bin", "keyframes.json", "keyframes.npy", "log_mel.npy"),
    ],
)
def test_ingest_mends_a_damaged_file_and_keeps_the_labels(archive, names, damage):
    folder = archive.library.film("movie").folder
    before = {path: path.read_bytes() for path in folder.glob("*.*")}
    for path in map(folder.joinpath, names.split()):
        path.unlink() if damage is None else path.write_bytes(damage)
    archive.ingest()
    check_whole(archive)
    assert all(path.read_bytes() == before[path] for path in before if path.stem != "identity")


@pytest.mark.parametrize("span", [slice(4, 300), slice(-100, None)])
def test_a_keyframe_that_is_damaged_inside_is_noticed_and_mended(archive, span):
    path = archive.library.film("movie").folder / "keyframes.bin"
    whole, data = path.read_bytes(), bytearray(path.read_bytes())
    data[span] = bytes(len(data[span]))
    path.write_bytes(data)
    assert intact(archive.library.films()) == []
    assert archive.ingest().updated == ["movie"]
    assert path.read_bytes() == whole


def test_a_damaged_film_blocks_no_other(archive, cli):
    small_film(archive.films / "other.mkv", seed=2)
    archive.ingest()
    (archive.library.film("movie").folder / "film.json").write_text("{")
    result = cli("info", archive.folder)
    assert "other" in result.stdout and "1 films" in result.stdout
    [line] = result.stderr.splitlines()
    assert "film.json: is missing or damaged. Ingest" in line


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
    material, labels = pipeline.extract(original), Labels(np.array([True]))
    film_id = fingerprints.sampled_fingerprint(original)
    Library.create(archive.folder).add(film_id, material, Path(original.name), labels)
    assert archive.ingest().added == ["edit"]
    assert archive.state() == {"edit": (None, []), "original": ([4.0], [])}
    assert archive.library.film(film_id).identity.content == read_film(original)[1].content


def test_excluded_files_are_not_ingested(archive):
    small_film(archive.films / "movie-sample.mkv", seed=2)
    assert not archive.ingest(exclude=["*sample*"]).added
