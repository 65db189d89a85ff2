import pytest
import torch
from torch import nn
from torch.nn import functional as F

from scenecol.train.pretrain.contrast import MomentumContrast
from scenecol.train.pretrain.process_group import ProcessGroup
from scenecol.train.pretrain.settings import load_settings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def settings(*overrides):
    return load_settings(None, overrides)


def contrast(encoder, *overrides):
    return MomentumContrast(encoder, 4, 10, settings(*overrides), ProcessGroup(torch.device("cpu")))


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
