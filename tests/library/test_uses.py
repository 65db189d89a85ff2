"""The commands that read a library follow its films' pictures, and go on past a damaged film."""

import json
import re
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from scenecol import Library, evaluate, finetune, ingest_films, search, summarize
from scenecol.errors import OutputError
from scenecol.library.parts.identity import Identity
from scenecol.library.parts.labels import Labels
from scenecol.models import folder
from scenecol.models.model import Model
from scenecol.models.picture import Colour
from scenecol.summary.frames.folder import is_summary_of
from scenecol.summary.search.results import as_json, as_page
from scenecol.summary.search.searcher import Hit
from scenecol.support import fingerprints
from scenecol.train import checkpoints
from tests.libraries import (
    edit_between_samples,
    feature_library,
    large_film,
    picture_library,
    settled,
    small_film,
)


def test_search_follows_new_keyframes_and_passes_a_damaged_film(tmp_path, caplog):
    Model.load().with_encoders({"colour": Colour()}).save(tmp_path / "model")
    library = picture_library(tmp_path / "library", films=3)
    first, second, third = library.films()

    def best():
        hits = search(library, "film-1@0:05", 3, model=tmp_path / "model")
        return {hit.film.name for hit in hits if hit.score > 0.999}

    assert best() == {"film-1"}
    first.set_keyframes(second.keyframes)
    (third.folder / "shots.json").write_text("{")
    assert best() == {"film-0", "film-1"}
    assert "film-2 is left out" in caplog.text


def test_a_hit_does_not_link_to_the_film_that_has_taken_its_path(tmp_path):
    library = feature_library(tmp_path, films=2)
    old, present = library.films()
    old.set_source(old.source, old.relpath, is_displaced=True)
    hits = [Hit(film, 0, 0, 2, 1, 1, 0) for film in (old, present)]
    listed = json.loads(as_json("query", hits))["hits"]
    assert [hit["source"] for hit in listed] == [None, str(present.source)]
    assert re.findall('href="(file:.*)#', as_page("query", hits)) == [present.source.as_uri()]


def test_a_run_is_not_taken_for_done_once_a_film_has_other_sound(tmp_path):
    Model.load().with_encoders({"colour": Colour()}).save(tmp_path / "model")
    library, out = picture_library(tmp_path / "library"), tmp_path / "out"
    for film in library.films():
        film.set_labels(Labels(np.arange(11) % 4 == 3))
    tune = partial(finetune, library, out, tmp_path / "model", overrides=["epochs=1"])
    tune()
    as_released = json.loads((out / "finetuning.json").read_text())
    del as_released[checkpoints.DECODED]
    (out / "finetuning.json").write_text(json.dumps(as_released))
    tune()
    first, second = library.films()
    first.set_log_mel(second.log_mel)
    with pytest.raises(OutputError, match="differs in: the films' keyframes and sound"):
        tune()


def test_evaluation_knows_former_ids_and_passes_a_damaged_film(tmp_path):
    library = feature_library(tmp_path, films=3)
    for film in library.films():
        film.set_labels(Labels(np.arange(47) % 8 == 7))
    library.film("film-0").set_identity(Identity(former_ids=("before",)))
    library.film("film-1").features.path("look").write_bytes(b"damaged")
    evaluation = evaluate(library, replace(Model.load(), trained_on=("before",)))
    assert [scored.film.name for scored in evaluation.films] == ["film-2"]


def test_the_next_card_is_not_summarised_as_the_stored_film(tmp_path):
    ingest_films(small_film(tmp_path / "card.mkv"), tmp_path / "library", workers=0)
    small_film(tmp_path / "card.mkv", seed=2)
    [failure] = summarize(Library(tmp_path / "library").folder, tmp_path / "out").failures
    assert "holds other pictures" in failure


@pytest.mark.parametrize("release", ["0.1", "now"])
def test_a_summary_is_of_every_byte_of_its_film(tmp_path, release):
    film, path = settled(large_film(tmp_path / "large.y4m")), tmp_path / "summary.json"
    record = {"fingerprint": fingerprints.fingerprint(film), "stamp": fingerprints.stamp(film)}
    if release == "0.1":
        record = {"fingerprint": fingerprints.sampled_fingerprint(film), "source": str(film)}
    path.write_text(json.dumps(record))
    assert is_summary_of(film, record, path)
    film = film.rename(tmp_path / "moved.y4m")
    assert is_summary_of(film, record, path)
    edit_between_samples(settled(film))
    if release == "0.1":
        film.touch()  # Only its samples were kept, so the date must tell.
    assert not is_summary_of(film, record, path)


def test_a_model_s_hash_covers_large_weights_whole(tmp_path):
    shutil.copytree(folder.DEFAULT_MODEL, tmp_path, dirs_exist_ok=True)
    assert folder.model_hash(tmp_path) == folder.sampled_model_hash(tmp_path)
    (tmp_path / folder.WEIGHTS).write_bytes(bytes(2 * fingerprints.SAMPLED_BYTES))
    before = folder.model_hash(tmp_path)
    edit_between_samples(tmp_path / folder.WEIGHTS)
    assert folder.model_hash(tmp_path) != before
