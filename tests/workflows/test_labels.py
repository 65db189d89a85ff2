import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenecol
from scenecol import Library, export_labels, import_labels
from scenecol.errors import UsageError
from scenecol.library.importers.feature_files import timeline_of
from scenecol.library.parts.labels import Labels
from scenecol.support.fingerprints import sampled_fingerprint
from scenecol.timeline.material import Material
from tests.libraries import spans

TIMELINE = timeline_of(Path("movie.mkv"), spans(30), 25)


@pytest.fixture
def library(tmp_path):
    """`movie` and `other`, each with a cut every two seconds for a minute."""
    library = Library.create(tmp_path / "library")
    for name in ("movie", "other"):
        library.add(f"id-{name}", Material(TIMELINE), Path(f"{name}.mkv"))
    return library


def label(library, name, text, **options):
    path = library.folder.parent / name
    path.write_text(text, "utf-8", newline="")
    return import_labels(path, library.folder, **options)


def starts(library, name="movie"):
    labels = library.film(name).labels
    return labels and [2 * (cut + 1) for cut in labels.boundaries.nonzero()[0]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("movie.txt", "0:00 Opening\n0:10 Harbour\n0:42 Storm\n"),
        ("MOVIE.scenes.csv", "\ufeffScenes\r\nStart;Title\r\n\r\n10,4;A\r\n41,5;B\r\n"),
        ("movie.mkv.txt", "frames\n250\n1050\n"),
        ("movie_chapters.txt", "00:00:10:00\r00:00:42:05\r00:01:00:00\r"),
        ("movie.txt", "0 249\n250 1049\n1050 1499\n"),
    ],
)
def test_typed_lists_land_on_the_nearest_cuts(library, name, text, caplog):
    assert label(library, name, text).updated == ["movie"]
    assert starts(library) == [10, 42]
    assert starts(library, "other") is None
    assert not caplog.messages


@pytest.mark.parametrize("suffix", [".json", ".xml", ".txt", ".ffmeta", ".vtt", ".csv", ".edl"])
def test_our_own_outputs_are_labels(library, tmp_path, suffix):
    scenecol.save(TIMELINE.with_scenes([4, 20]), tmp_path / f"movie{suffix}")
    assert not import_labels(tmp_path / f"movie{suffix}", library.folder).failures
    assert starts(library) == [10, 42]


def test_a_film_gives_its_own_chapters_under_any_name(film, tmp_path):
    shots = scenecol.detect_shots(film)
    scenecol.save(shots.with_scenes([1]), tmp_path / "chaptered.mkv")
    library = Library.create(tmp_path / "library")
    library.add(sampled_fingerprint(tmp_path / "chaptered.mkv"), Material(shots), Path("x.mkv"))
    shutil.move(tmp_path / "chaptered.mkv", tmp_path / "renamed.mkv")
    import_labels(tmp_path / "renamed.mkv", library.folder, partial=True)
    labels = library.film("x").labels
    assert labels.boundaries.tolist() == [False, True, False] and labels.partial


def test_timecode_counts_from_the_source_s_start(library):
    master = replace(TIMELINE, video=replace(TIMELINE.video, timecode="09:59:50:00"))
    library.add("id-master", Material(master), Path("master.mov"))
    label(library, "master.txt", "10:00:00:00\n10:00:32:00\n")
    assert starts(library, "master") == [10, 42]


def test_labels_far_from_any_cut_are_reported(library, caplog):
    long_takes = timeline_of(Path("slow.mkv"), spans(3) * 10 + [0, 9], 25)
    library.add("id-slow", Material(long_takes), Path("slow.mkv"))
    label(library, "slow.txt", "0:25\n0:39.5\n0:40.5\n")
    assert library.film("slow").labels.boundaries.tolist() == [True, True]
    far, twice = caplog.messages
    assert "is far: 5.0 s away" in far and "has a label already" in twice


def test_replacing_needs_force(library):
    label(library, "movie.txt", "0:10\n")
    assert label(library, "movie.txt", "0:10\n").unchanged == ["movie"]
    assert "--force" in label(library, "movie.txt", "0:10\n", partial=True).failures[0]
    assert "--force" in label(library, "movie.txt", "0:20\n").failures[0]
    assert starts(library) == [10]
    label(library, "movie.txt", "0:20\n", force=True)
    assert starts(library) == [20]


def test_accents_match_however_they_are_spelled(library):
    library.add("id-accent", Material(TIMELINE), Path("Ame\u0301lie.mkv"))
    assert label(library, "am\u00e9lie.txt", "0:10\n").updated


def test_a_name_must_be_unique(library):
    library.add("id-remake", Material(TIMELINE), Path("1999/movie.mp4"))
    assert "needs --film" in label(library, "movie.txt", "0:10\n").failures[0]
    assert "--film" in label(library, "unknown.txt", "0:10\n").failures[0]
    label(library, "movie.txt", "0:10\n", film="1999/movie.mp4")
    assert (starts(library, "id-remake"), starts(library, "id-movie")) == ([10], None)
    with pytest.raises(UsageError):
        import_labels(["a.txt", "b.txt"], library.folder, film="other")


@pytest.mark.parametrize("text", ["0:20\n0:10\n", "0:10\n5:00\n", "0:10-0:30\n0:20-0:40\n"])
def test_a_wrong_list_labels_nothing(library, text):
    [failure] = label(library, "movie.txt", text).failures
    assert "movie.txt: line 2" in failure
    assert starts(library) is None


def test_one_bad_file_stops_no_other(library, tmp_path, cli):
    (tmp_path / "movie.txt").write_text("")
    (tmp_path / "other.txt").write_text("0:10\n")
    arguments = ["movie.txt", "other.txt", "--library", "library", "--partial"]
    cli("import", "labels", *arguments, status=1, cwd=tmp_path)
    table = cli("info", library.folder).stdout.splitlines()
    assert "unlabelled" in table[1] and "1 (partial)" in table[2]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(1, 90), st.booleans()), min_size=1), st.booleans())
def test_exported_labels_come_back_the_same(tmp_path_factory, shots, partial):
    folder, ends = tmp_path_factory.mktemp("export"), np.cumsum([length for length, _ in shots])
    timeline = timeline_of(Path("a"), np.column_stack([np.r_[0, ends[:-1]], ends - 1]), 29.97)
    labels = Labels(np.array([is_end for _, is_end in shots[:-1]], bool), partial)
    old, new = Library.create(folder / "old"), Library.create(folder / "new")
    for library in (old, new):
        for film_id, name in [("1", "a.mkv"), ("2", "x/a.mkv"), ("3", "a.labels.mkv")]:
            library.add(film_id, Material(timeline), Path(name))
    old.film("2").set_labels(labels)
    assert export_labels(old, folder / "lists").added == ["a-2"]
    assert import_labels((folder / "lists").iterdir(), new).updated == ["a-2"]
    again = new.film("2").labels
    assert (again.boundaries.tolist(), again.partial) == (labels.boundaries.tolist(), partial)


def test_an_export_replaces_other_labels_only_with_force(library, tmp_path, cli):
    label(library, "movie.txt", "0:10\n")
    cli("export", "labels", "--library", library.folder, "--out", tmp_path / "lists")
    assert export_labels(library, tmp_path / "lists").unchanged == ["movie"]
    label(library, "movie.txt", "0:20\n", force=True, partial=True)
    assert "--force" in export_labels(library, tmp_path / "lists").failures[0]
    assert export_labels(library, tmp_path / "lists", force=True).updated == ["movie"]
    assert [path.name for path in (tmp_path / "lists").iterdir()] == ["movie.partial-labels.csv"]
