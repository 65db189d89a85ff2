"""The choice of a GPU. Only torch's reports about the cards are made up."""

from contextlib import contextmanager

import pytest
import torch

from scenecol.errors import ModelError
from scenecol.models import devices
from scenecol.models.devices import map_batches, pick_device
from scenecol.support import batch
from scenecol.support.workers import WORKER_VARIABLE
from scenecol.train.pretrain.process_group import join_process_group
from scenecol.workflows import summarize

PASCAL, AMPERE, ADA, FUTURE = (6, 1), (8, 6), (8, 9), (13, 0)
WORKER_NUMBER = f"__import__('os').environ[{WORKER_VARIABLE!r}]"


@pytest.fixture
def cards(monkeypatch):
    def install(*capabilities, builds=("sm_75", "sm_80", "sm_86", "sm_90a", "sm_120")):
        monkeypatch.setattr(
            torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda")
        )
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: list(builds))
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        devices._warn_once.cache_clear()

    return install


def test_a_card_without_kernels_is_passed_over_or_refused(cards, caplog):
    cards(PASCAL, ADA)
    assert pick_device() == pick_device("cuda") == torch.device("cuda:1")
    with pytest.raises(ModelError, match=r"no kernels for cuda:0.* 6\.1.*--device cpu"):
        pick_device("cuda:0")
    cards(PASCAL)
    assert pick_device() == pick_device() == torch.device("cpu")
    assert caplog.text.count("no kernels") == 1
    with pytest.raises(ModelError, match="no kernels"):
        pick_device("cuda")


@pytest.mark.parametrize(
    ("build", "card", "runs"),
    [
        ("sm_86", ADA, True),
        ("sm_86", (8, 0), False),
        ("sm_86", (9, 0), False),
        ("sm_120", FUTURE, False),
        ("compute_120", FUTURE, True),
        ("compute_120", ADA, False),
        ("sm_100a", (10, 3), False),
        ("sm_100f", (10, 3), True),
    ],
)
def test_kernels_fit_cards_by_cuda_s_rules(cards, build, card, runs):
    cards(card, builds=[build])
    assert devices.usable_gpus() == [0] * runs


def test_a_card_that_cannot_be_started_is_passed_over(cards, monkeypatch, caplog):
    def refuse(number):
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess.")

    cards(AMPERE)
    monkeypatch.setattr(torch.cuda, "get_device_capability", refuse)
    assert pick_device() == torch.device("cpu") and "forked" in caplog.text


def test_workers_take_the_usable_cards_in_turn(cards, monkeypatch):
    numbers = dict(
        batch.run(eval, [f"{WORKER_NUMBER} # {n}" for n in range(3)], batch.Workers(3), pytest.fail)
    ).values()
    cards(AMPERE, PASCAL, ADA)
    chosen = []
    for number in sorted(numbers):
        monkeypatch.setenv(WORKER_VARIABLE, number)
        chosen.append(pick_device().index)
        assert pick_device("cuda:2").index == 2
    assert chosen == [0, 2, 0]


def test_summarize_starts_no_more_workers_than_its_cards_hold(cards, monkeypatch):
    cards(AMPERE, ADA)
    monkeypatch.setattr(batch, "core_count", lambda: 64)
    counts = [summarize._default_workers(1000, name) for name in (None, "cuda", "cuda:1", "cpu")]
    assert counts == [8, 8, 4, 64]


def test_a_named_card_is_current_while_it_works(cards, monkeypatch):
    current = ["the host's"]

    @contextmanager
    def make_current(device):
        current.append(device)
        yield
        current.pop()

    cards(AMPERE, ADA)
    monkeypatch.setattr(torch.cuda, "device", make_current)
    second = pick_device("cuda:1")
    assert list(map_batches(lambda _: current[-1], [0], second)) == [second]
    with join_process_group("cuda:1"):
        assert current[-1] == second
    assert current == ["the host's"]
