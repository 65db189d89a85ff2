import logging
import subprocess
import sys
from contextlib import contextmanager

import pytest

from scenecol import progress
from scenecol.errors import ModelError, UsageError
from scenecol.support import batch
from tests.cluster import ROOT
from tests.libraries import is_running, wait_for
from tests.support.jobs import act

PARENT = """
import pathlib, sys
from scenecol.support import batch
from tests.support.jobs import act
batch.run(act, [pathlib.Path(sys.argv[1])], batch.Workers(), print)
"""
BOTH_MODES = pytest.mark.parametrize("count", [batch.IN_PROCESS, 2])


def run(folder, names, count=2, **options):
    """Return the names of the items that succeeded, and the others' messages."""
    failures = []
    items = [folder / name for name in names]
    succeeded = batch.run(act, items, batch.Workers(count, **options), failures.append)
    assert all(item.name == value for item, value in succeeded)
    return [value for _, value in succeeded], [str(error) for error in failures]


def test_a_crash_or_a_bug_stops_no_other_item(tmp_path):
    done, (crash, bug) = run(tmp_path, ["crash", "stumble", "bug", "fine"])
    assert done == ["stumble", "fine"]
    assert f"{tmp_path / 'crash'}: its worker crashed twice" in crash
    assert "ZeroDivisionError" in bug


@BOTH_MODES
def test_a_films_fault_is_noted_and_a_models_fault_stops_all(count, tmp_path):
    assert run(tmp_path, ["refuse", "fine"], count) == (["fine"], ["refused"])
    with pytest.raises(ModelError, match="damaged model"):
        run(tmp_path, ["fine", "model", "hang"], count)


@BOTH_MODES
def test_what_items_print_and_log_appears_in_their_order(count, tmp_path, capsys, caplog):
    caplog.set_level(logging.INFO)
    run(tmp_path, ["talk.late", "talk.soon"], count)
    assert capsys.readouterr().out == "talk.late\ntalk.soon\n"
    assert caplog.messages == ["talk.late", "talk.soon"]


def test_a_batch_that_is_cut_short_still_says_what_was_done(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    with pytest.raises(ModelError):
        run(tmp_path, ["model.after-talk", "talk.soon"])
    assert caplog.messages == ["talk.soon"]


def test_a_hung_worker_is_stopped_and_a_slow_one_is_not(tmp_path):
    done, [failure] = run(tmp_path, ["hang", "slow", "fine"], patience=4)
    assert done == ["slow", "fine"] and "made no progress for 4 s" in failure
    assert not is_running(int((tmp_path / "hang").read_text()))


def test_a_lone_workers_progress_reaches_the_listener(tmp_path):
    amounts = {}

    @contextmanager
    def listener(description, total):
        yield amounts.setdefault(description, []).append

    with progress.listening(listener):
        run(tmp_path, ["slow", "fine"], count=1)
    assert sum(amounts["Working"]) == 30 and sum(amounts["Films"]) == 2


def test_a_worker_cleans_up_and_ends_when_its_parent_is_killed(tmp_path):
    note = tmp_path / "write"
    with subprocess.Popen([sys.executable, "-c", PARENT, note], cwd=ROOT) as parent:
        wait_for(lambda: any(tmp_path.glob(".partial-*")))
        parent.kill()
    wait_for(lambda: not is_running(int(note.read_text())), 30)
    assert list(tmp_path.iterdir()) == [note]


def test_a_worker_that_never_reports_ends_with_its_parent(tmp_path):
    note = tmp_path / "hang"
    with subprocess.Popen([sys.executable, "-c", PARENT, note], cwd=ROOT) as parent:
        worker = int(wait_for(lambda: note.exists() and note.read_text()))
        parent.kill()
    wait_for(lambda: not is_running(worker), 30)


@pytest.mark.parametrize("address", ["", "local"])
def test_ray_is_never_asked_to_start_a_cluster(address, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UsageError, match="running cluster"):
        run(tmp_path, ["fine"], ray=address)
