import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from scenecol.support import config
from scenecol.train.pretrain.augment import augment
from scenecol.train.pretrain.contrast import MomentumContrast
from scenecol.train.pretrain.keys import draw_steps, nearest_steps
from scenecol.train.pretrain.settings import Settings
from scenecol.train.pretrain.team import Team


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def settings(*overrides):
    return config.load(Settings, None, overrides, command="pretrain")


def contrast(encoder, *overrides):
    return MomentumContrast(encoder, 4, 10, settings(*overrides), Team(torch.device("cpu")))


@pytest.mark.parametrize(
    ("keys", "possible"),
    [("self", {0}), ("adjacent", {-1, 1}), ("random", {-2, -1, 1, 2}), ("nearest", {-2, -1, 1, 2})],
)
@pytest.mark.parametrize("shots", [2, 200])
def test_a_key_stays_in_its_window_and_film(keys, possible, shots):
    chosen, random = settings(f"keys={keys}", "window=2", "top_k=3"), np.random.default_rng(0)
    steps = draw_steps(nearest_steps(random.normal(size=(shots, 5)), chosen), chosen, random)
    assert set(steps) == {step for step in possible if abs(step) < shots}
    assert set(steps + np.arange(shots)) <= set(range(shots))


def test_the_nearest_key_is_by_cosine_not_length():
    rows = np.array([[1.0, 0.1], [1, 0], [50, 50]])
    assert nearest_steps(rows, settings("top_k=1"))[:, 0].tolist() == [1, -1, -2]


def test_the_loss_is_infonce_over_the_chosen_negatives():
    queries, keys, places = torch.randn(3, 4), F.normalize(torch.randn(3, 4)), torch.arange(3)
    for choice, negatives in [("library", slice(0, 10)), ("film", slice(1, 2))]:
        model = contrast(nn.Identity(), "temperature=0.5", f"negatives={choice}")
        model.enqueue(F.normalize(torch.randn(2, 4)), torch.tensor([4, 400]))
        unit = F.normalize(queries)
        logits = torch.cat([(unit * keys).sum(1, keepdim=True), unit @ model.queue[negatives].T], 1)
        expected = F.cross_entropy(logits / 0.5, torch.zeros(3, dtype=torch.long))
        assert model(queries, keys, places) == pytest.approx(expected.item(), abs=0.01)


def test_the_queue_holds_the_newest_keys_whatever_the_batch():
    model, keys = contrast(nn.Identity()), torch.randn(21, 4)
    for batch in keys.split(7):
        model.enqueue(batch, torch.zeros(7))
    assert torch.equal(model.queue, torch.cat([keys[14:], keys[7:10]]))


def test_the_key_encoder_trails_and_its_keys_come_back_in_order():
    model, inputs, shuffle = (
        contrast(nn.Linear(4, 4), "momentum=0.9"),
        torch.randn(6, 4),
        torch.randperm(6),
    )
    before = model.key_encoder.weight.clone()
    model.query_encoder.weight.data += 1
    keys = model.encode_keys(inputs[shuffle], shuffle)
    assert torch.allclose(model.key_encoder.weight, before + 0.1)
    assert torch.allclose(keys, F.normalize(model.key_encoder(inputs)), atol=1e-6)


def test_a_key_is_normalised_among_other_shots_than_its_query():
    model, inputs = contrast(nn.BatchNorm1d(4)), torch.randn(8, 4)
    shuffle = torch.tensor([0, 1, 4, 5, 2, 3, 6, 7])
    like_the_queries = model.encode_keys(inputs, torch.arange(8))
    assert not torch.allclose(
        model.encode_keys(inputs[shuffle], shuffle), like_the_queries, atol=0.1
    )


def test_each_shot_gets_its_own_view_and_its_keyframes_share_it():
    shots = torch.randint(256, (3, 32, 32), dtype=torch.uint8).expand(16, 3, -1, -1, -1)
    views = augment(shots, "keyframes", 0)
    assert views.shape == shots.shape and views.min() >= 0 and views.max() < 255.01
    assert torch.allclose(views[:, 0], views[:, 2], atol=0.01)
    assert len(views.unique(dim=0)) == 16
