import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import scenecol
from scenecol.library.importers.feature_files import timeline_of
from scenecol.library.parts.labels import snap_to_cuts
from scenecol.models import heads
from scenecol.models.heads import MlpHead
from scenecol.models.model import Model
from scenecol.models.similarity_head import SimilarityHead
from scenecol.models.similarity_inputs import nearby_similarities
from scenecol.train import metrics
from tests.films import SAMPLE_RATE, pan, tone, write_film
from tests.libraries import spans


@pytest.fixture(scope="module")
def model():
    return Model.load()


def shots_of(count):
    return timeline_of(Path("film"), spans(count), 25).shots


def scenes_of_ten(count, seed=0, dim=64):
    random = np.random.default_rng(seed)
    return random.normal(size=(count, dim))[np.arange(count) // 10] + random.normal(
        size=(count, dim)
    )


@pytest.mark.parametrize("modalities", [1, 2, 5])
def test_the_shipped_head_finds_plain_scenes_in_any_number_of_modalities(model, modalities):
    embeddings = {f"m{seed}": scenes_of_ten(60, seed, 32 << seed) for seed in range(modalities)}
    scores = model.score(embeddings, shots_of(60))
    assert np.flatnonzero(scores > model.threshold).tolist() == [9, 19, 29, 39, 49]


def test_scores_depend_on_similarities_alone(model):
    rows = scenes_of_ten(40)
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(64, 64)))[0]
    scores = [model.score({"look": r}, shots_of(40)) for r in (rows, 1e20 * rows @ rotation)]
    np.testing.assert_allclose(*scores, atol=1e-3)


@pytest.mark.parametrize("count", [1, 2, 3, 40])
@pytest.mark.parametrize("value", [0.0, 7.0])
def test_identical_shots_and_tiny_films_give_no_boundary(model, count, value):
    scores = model.score({"look": np.full((count, 8), value)}, shots_of(count))
    assert scores.shape == (count - 1,) and (scores < model.threshold).all()


@pytest.mark.parametrize("kind", ["similarity", "mlp"])
def test_scores_do_not_depend_on_where_a_long_film_is_split(model, monkeypatch, kind):
    torch.manual_seed(0)
    head = (
        SimilarityHead(depth=2, refinements=2)
        if kind == "similarity"
        else MlpHead({"look": 64}, 2, [8])
    )
    arguments = {"look": scenes_of_ten(90)}, shots_of(90)
    whole = replace(model, head=head).score(*arguments)
    monkeypatch.setattr(heads, "CUTS_AT_ONCE", 7)
    np.testing.assert_allclose(replace(model, head=head).score(*arguments), whole, atol=2e-5)


def test_the_band_is_that_of_the_full_matrix():
    rows = np.float32(scenes_of_ten(300))
    band, full = nearby_similarities(rows, 5), rows @ rows.T
    for distance in range(1, 6):
        expected = np.pad(np.diagonal(full, distance), (0, distance))
        np.testing.assert_allclose(band[:, distance - 1], expected, atol=1e-3)


def test_20000_shots_need_no_square_matrix(model):
    embeddings, shots = {"look": scenes_of_ten(20_000)}, shots_of(20_000)
    tracemalloc.start()
    scores = model.score(embeddings, shots)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000**2 / 8  # Not even of bits.
    assert metrics.average_precision(np.arange(19_999) % 10 == 9, scores) > 0.99


def test_naming_modalities_changes_no_score_until_one_is_trusted(model):
    embeddings = {"good": scenes_of_ten(60), "noise": np.random.default_rng(1).random((60, 9))}
    named = replace(model, head=model.head.with_modalities(embeddings))
    before = model.score(embeddings, shots_of(60))
    np.testing.assert_array_equal(named.score(embeddings, shots_of(60)), before)
    named.head.trust.data[-2] = 2
    alone = model.score({"good": embeddings["good"]}, shots_of(60))
    np.testing.assert_allclose(named.score(embeddings, shots_of(60)), alone, atol=1e-4)


def test_where_only_the_sound_changes_the_score_rises(tmp_path):
    """Two set-ups alternate throughout. Half way, a hum gives way to a hiss, or goes on."""
    hum, random = tone(150, 16), np.random.default_rng(0)
    hiss = random.normal(0, 0.05, len(hum))
    scores = {}
    for name, second_half in {"steady": hum, "changing": hiss}.items():
        pictures = (picture for shot in range(16) for picture in pan(shot % 2, 20, 160, 90))
        sound = np.concatenate([hum, second_half]) + random.normal(0, 0.002, 32 * SAMPLE_RATE)
        film = write_film(tmp_path / f"{name}.mkv", pictures, sound, rate=10)
        scores[name] = np.array(scenecol.segment(film, cache=False).scores)
    assert len(scores["changing"]) == 15 and scores["changing"].argmax() == 7
    assert scores["changing"][7] > 2 * scores["steady"][7]


def test_big_buck_bunny_from_its_video(model, data):
    film = data / "footage" / "big-buck-bunny.mp4"
    assert not any("bunny" in name for name in model.trained_on)
    result, labels = scenecol.segment(film), film.with_suffix(".scenes.txt")
    truth = snap_to_cuts(np.loadtxt(labels)[1:, 0] / 24, result, labels)
    assert metrics.average_precision(truth, np.array(result.scores)) >= 0.40
    assert 8 <= len(result.scenes) <= 30
