from pathlib import Path

import pytest

from scenecol.errors import FilmError
from scenecol.media.find import find_films
from tests.platforms import posix_only

FILMS = ["A [2019]/a.mkv", "A [2019]/a-sample.mkv", "B/Extras/deep/c.mp4", "B/Extras/d.mp4"]


@pytest.fixture(autouse=True)
def media(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in FILMS:
        add(name)


def add(name):
    path = Path("media", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()


def names(inputs, exclude=()):
    return {film.path.stem for film in find_films(inputs, exclude)}


@pytest.mark.parametrize(
    "folder",
    [
        *("#recycle", "@Recycle", "$RECYCLE.BIN/S-1-5-21", "RECYCLER", "trashbox", ".Trash-1000"),
        *("B/@eaDir/b.mp4", "B/.@__thumb", "B/Plex Versions", "Holiday.photoslibrary/originals"),
        *("#snapshot/GMT+01", "@Recently-Snapshot", "~snapshot", ".zfs/snapshot", "lost+found"),
        "System Volume Information",
    ],
)
def test_bins_previews_and_snapshots_are_skipped(folder):
    add(f"{folder}/other.mp4")
    assert names(["media"]) == {"a", "a-sample", "c", "d"}
    assert names(Path("media").glob("[!.]*")) == {"a", "a-sample", "c", "d"}


@pytest.mark.parametrize("marker", [".ignore", ".nomedia"])
def test_a_marked_folder_is_searched_only_when_given_alone(marker):
    add(f"B/{marker}")
    assert names(["media"]) == names(Path("media").glob("[!.]*")) == {"a", "a-sample"}
    assert names(["media/B"]) == {"c", "d"}


@posix_only
def test_a_link_does_not_lead_into_a_bin():
    add("#recycle/Old/other.mp4")
    Path("media/Old").symlink_to("#recycle/Old")
    Path("media/old.mp4").symlink_to("#recycle/Old/other.mp4")
    assert names(["media"]) == {"a", "a-sample", "c", "d"}


def test_films_named_like_bins_are_found():
    for title in ("Trash", "Snapshot", "@midnight", "#Alive", "Recycled Life"):
        add(f"{title}/{title}.mkv")
        assert title in names(["media"])


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("*SAMPLE*", "a c d"),
        ("*.mp4", "a a-sample"),
        ("extras", "a a-sample"),
        ("Extras/", "a a-sample"),
        ("Extras/*", "a a-sample"),
        ("*/Extras/*", "a a-sample"),
        ("**/Extras/**", "a a-sample"),
        ("B/**/Extras/**/*.mp4", "a a-sample"),
        ("./media/B/Extras/deep", "a a-sample d"),
        ("A [2019]", "c d"),
        ("xtras/*", "a a-sample c d"),
        ("", "a a-sample c d"),
    ],
)
def test_exclude(pattern, left):
    assert names(["media"], [pattern]) == set(left.split())


def test_exclude_takes_whole_paths_and_applies_to_given_files(tmp_path):
    assert names(["media"], str(tmp_path / "media/B")) == {"a", "a-sample"}
    assert names(["media"], f"../{tmp_path.name}/media/B") == {"a", "a-sample"}
    assert names(Path("media").rglob("*.mkv"), "*sample*") == {"a"}
    with pytest.raises(FilmError, match="--exclude"):
        find_films(["media"], "*.m??")
