import io
import logging
import shutil
import tarfile

import numpy as np
import pytest

from scenecol import Library, import_movienet
from scenecol.errors import FormatError, LibraryError
from scenecol.pipeline.scan import extract
from tests.libraries import contents
from tests.movienet import SPLITS, film_name, synthetic_film, write_movienet

FILMS = [synthetic_film(number) for number in range(6)]


@pytest.fixture
def root(tmp_path):
    return write_movienet(tmp_path / "movienet", FILMS, tars=True)


def imported(root, failures=0):
    outcome = import_movienet(root, root.parent / "library")
    assert len(outcome.failures) == failures, outcome.failures
    return Library(root.parent / "library"), outcome


def check_labels(library, films=FILMS):
    for film, (_, labels) in zip(library.films()[:5], films, strict=False):
        assert film.labels.boundaries.tolist() == labels


@pytest.mark.parametrize("tars", [False, True])
def test_a_miniature_of_real_footage_imports_whole(data, tmp_path, tars):
    material = extract(data / "footage/sintel-trailer.mp4")
    shots = [[material.keyframes.jpeg(shot, at) for at in range(3)] for shot in range(12)]
    films = [(shots[n:] + shots[:n], labels) for n, (_, labels) in enumerate(FILMS)]
    library, _ = imported(write_movienet(tmp_path / "movienet", films, tars))
    check_labels(library)
    for film, (keyframes, _) in zip(library.films(), films, strict=True):
        assert [[film.keyframes.jpeg(s, at) for at in range(3)] for s in range(12)] == keyframes
    assert not any(data and b"JFIF" in data for data in contents(library.folder).values())


def test_labels_splits_and_features(root):
    library, _ = imported(root)
    check_labels(library)
    first, *_, last = library.films()
    assert last.labels is None and last.shot_count == 12
    assert first.timeline.shots[1].start == 2
    assert {k: v.shape for k, v in first.features.items()} == {
        "audio": (12, 514),
        "place": (12, 2048),
    }
    for split, numbers in (SPLITS | {"not-test": [0, 1, 2, 3, 5]}).items():
        assert [film.name for film in library.films(split)] == list(map(film_name, numbers))
    assert len(imported(root)[1].unchanged) == 6


@pytest.mark.parametrize("kept", ["240P", "scene318", "anno", "place_feat"])
def test_any_one_part_imports_and_the_rest_can_follow(root, tmp_path, kept, caplog):
    caplog.set_level(logging.INFO, "scenecol")
    shutil.copytree(root / kept, tmp_path / "part" / kept)
    library, _ = imported(tmp_path / "part")
    assert {film.shot_count for film in library.films()} == {12}
    assert "Missing for" in caplog.text and "aud_feat" in caplog.text
    if kept in ("scene318", "anno"):
        check_labels(library)
        assert len(library.films("train")) == 3
    imported(root)
    import_movienet(root, tmp_path / "at-once")
    for film, whole in zip(library.films(), Library(tmp_path / "at-once").films(), strict=True):
        assert film.timeline.shots == whole.timeline.shots and list(film.features) == list(
            whole.features
        )
        assert film.keyframes.jpeg(11, 2) == whole.keyframes.jpeg(11, 2)
    check_labels(library)


def test_a_broken_part_costs_only_that_part(root):
    tar = root / "240P/tt0000001.tar"
    tar.write_bytes(tar.read_bytes()[:20_000])
    (root / "scene318/label318/tt0000002.txt").write_text("0000 1\n")
    np.save(root / "place_feat/tt0000003/shot_0004.npy", np.full(2048, np.nan))
    np.save(root / "place_feat/tt0000004/shot_0004.npy", np.array([{}]))
    first, second, third, fourth, *_ = imported(root, failures=4)[0].films()
    assert not first.has_picture and first.labels is not None
    assert second.has_picture and second.labels is None
    assert list(third.features) == list(fourth.features) == ["audio"]


def test_a_tar_is_never_unpacked(root, tmp_path):
    with tarfile.open(root / "240P/tt0000001.tar", "a") as tar:
        for name in ("../outside.jpg", str(tmp_path / "outside.jpg")):
            tar.addfile(tarfile.TarInfo(name), io.BytesIO())
        link = tarfile.TarInfo("tt0000001/shot_0000_img_0.jpg")
        link.type, link.linkname = tarfile.SYMTYPE, "../anno/vid2idx.json"
        tar.addfile(link)
    library, _ = imported(root)
    assert library.film("tt0000001").keyframes.jpeg(0, 0) == FILMS[0][0][0][0]
    assert not list(tmp_path.rglob("outside.jpg"))


def test_a_moved_download_is_named_and_can_be_linked_again(root):
    library, _ = imported(root)
    moved = root.rename(root.with_name("moved"))
    with pytest.raises(LibraryError, match=r"tt0000001\.tar: cannot be read"):
        library.film("tt0000001").keyframes.jpeg(0, 0)
    assert imported(moved)[0].film("tt0000001").keyframes.jpeg(0, 0)


def test_another_folder_is_refused(tmp_path):
    with pytest.raises(FormatError, match="no part of MovieNet"):
        import_movienet(tmp_path, tmp_path / "library")
    assert not (tmp_path / "library").exists()
