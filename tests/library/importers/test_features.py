import json

import numpy as np
import pytest

from scenecol import Library, import_features
from scenecol.library.importers import feature_files
from tests.libraries import contents, feature_arrays, spans


@pytest.fixture
def add(tmp_path):
    """Import one file: a valid film but for `changes`. None leaves an array out."""

    def run(name="film", force=False, **changes):
        arrays = {k: v for k, v in (feature_arrays(shots=10) | changes).items() if v is not None}
        np.savez(tmp_path / f"{name}.npz", **arrays)
        return import_features(tmp_path / f"{name}.npz", tmp_path / "library", force)

    return run


def test_a_film_keeps_its_shots_features_and_labels(add, tmp_path):
    shots = spans(10)
    shots[3, 0] += 10
    assert add(shots=shots, fps=23.976).added == ["film"]
    film = Library(tmp_path / "library").film("film")
    assert np.array_equal(film.features["look"], feature_arrays(shots=10)["look"])
    assert film.labels.boundaries.nonzero()[0].tolist() == [7]
    shot = film.timeline.shots[3]
    assert (shot.start_frame, shot.transition.kind) == (155, "dissolve")
    assert shot.start == pytest.approx(155 * 1001 / 24000, abs=1e-6)


def test_a_film_gains_modalities_and_loses_nothing_unasked(add, tmp_path):
    add(labels=None)
    film = Library(tmp_path / "library").film("film")
    assert film.labels is None
    assert add(labels=None).unchanged == ["film"]
    assert add(look=None, voice=np.ones((10, 3))).updated == ["film"]
    assert list(film.features) == ["look", "voice"] and film.labels is not None
    before = contents(tmp_path / "library")
    assert "--force" in add(look=np.ones((10, 16))).failures[0]
    assert "--force" in add(labels=np.ones(9)).failures[0]
    assert "has 11 shots, but film has 10" in add(**feature_arrays(shots=11)).failures[0]
    assert "3 in other films" in add("other", voice=np.ones((10, 4))).failures[0]
    assert contents(tmp_path / "library") == before
    add(look=np.ones((10, 16)), force=True)
    assert film.features["look"].min() == 1


def test_namesakes_in_folders_stay_apart(tmp_path):
    (tmp_path / "all/sequel").mkdir(parents=True)
    for seed, name in enumerate(["all/x.npz", "all/sequel/x.npz"]):
        np.savez(tmp_path / name, **feature_arrays(seed))
    assert len(import_features(tmp_path / "all", tmp_path / "library").added) == 2
    assert len(import_features(tmp_path / "all", tmp_path / "library").unchanged) == 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"look": np.where(np.eye(10, k=-4), np.nan, 0)}, "NaN or infinite at shot 4"),
        ({"look": np.full((10, 2), 1e300)}, "NaN or infinite"),
        ({"look": np.ones((9, 4))}, "a row for each of 10 shots"),
        ({"look": np.ones(10)}, "a row for each"),
        ({"look": np.ones((10, 0))}, "a row for each"),
        ({"look": np.ones((10, feature_files.MAX_WIDTH + 1))}, "the limit"),
        ({"look": None}, "no array of features"),
        ({"look": np.full((10, 2), "a")}, "does not hold numbers"),
        ({"look": np.full((10, 2), {})}, "allow_pickle=False"),
        ({"../outside": np.ones((10, 2))}, "cannot name a modality"),
        ({"labels": np.zeros(10)}, "there are 9 cuts"),
        ({"labels": np.full(9, 2)}, "other than 0 and 1"),
        ({"shots": spans(10)[::-1]}, "out of order"),
        ({"shots": spans(10) / 25}, "whole frame numbers"),
        ({"shots": None}, "no array named shots"),
        ({"fps": np.nan}, "fps must be"),
    ],
)
def test_a_misshapen_file_adds_nothing(add, tmp_path, changes, cause):
    [failure] = add(**changes).failures
    assert failure.startswith(str(tmp_path / "film.npz")) and cause in failure
    assert contents(tmp_path / "library") == {}


def test_overlapping_shots_are_reported(add, caplog):
    assert add(shots=spans(10) + np.array([0, 3])).added
    assert "9 shots overlap" in caplog.text


def test_damaged_files_stop_no_other(tmp_path):
    np.savez_compressed(tmp_path / "whole.npz", **feature_arrays(shots=4))
    whole, random = (tmp_path / "whole.npz").read_bytes(), np.random.default_rng(0)
    for number, at in enumerate(random.integers(len(whole), size=40)):
        rest = random.bytes(2) + whole[at + 2 :] if number % 2 else b""
        (tmp_path / f"{number}.npz").write_bytes(whole[:at] + rest)
    outcome = import_features(tmp_path, tmp_path / "library")
    assert "whole" in outcome.added and len(outcome.failures) >= 20


def test_the_shared_films_import(data, tmp_path, cli):
    cli("import", "features", data / "scene-features", "--library", tmp_path)
    held = json.loads(cli("info", tmp_path, "--json").stdout)
    assert held["labelled"] == len(list((data / "scene-features").glob("*.npz")))
