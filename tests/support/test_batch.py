import subprocess
import sys

import pytest

from scenecol.errors import UsageError
from scenecol.support import batch
from tests.cluster import ROOT
from tests.libraries import is_running, wait_for
from tests.library.jobs import act


def outcomes(folder, names, **options):
    results = batch.run(act, [folder / name for name in names], workers=2, **options)
    return {result.item.name: result.value or str(result.error) for result in results}


def test_one_bad_item_stops_no_other(tmp_path, caplog):
    found = outcomes(tmp_path, ["crash", "stumble", "refuse", "bug", "talk", "fine"])
    assert f"{tmp_path / 'crash'}: its worker crashed twice" in found.pop("crash")
    assert "ZeroDivisionError" in found.pop("bug")
    assert found == {"stumble": "stumble", "refuse": "refused", "talk": "talk", "fine": "fine"}
    assert caplog.messages == ["careful"]


def test_a_hung_worker_is_stopped_and_a_slow_one_is_not(tmp_path):
    found = outcomes(tmp_path, ["hang", "slow", "fine"], patience=4)
    assert "made no progress for 4 s" in found.pop("hang")
    assert found == {"slow": "slow", "fine": "fine"}
    assert not is_running(int((tmp_path / "hang").read_text()))


def test_workers_end_with_a_parent_that_is_killed(tmp_path):
    note = tmp_path / "hang"
    script = (
        "import sys, pathlib; from scenecol.support import batch; from tests.library.jobs import act;"
        "list(batch.run(act, [pathlib.Path(sys.argv[1])]))"
    )
    with subprocess.Popen([sys.executable, "-c", script, note], cwd=ROOT) as parent:
        worker = int(wait_for(lambda: note.exists() and note.read_text()))
        parent.kill()
    wait_for(lambda: not is_running(worker), 30)


@pytest.mark.parametrize("address", ["", "local"])
def test_ray_is_never_asked_to_start_a_cluster(address, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(UsageError, match="running cluster"):
        list(batch.run(act, ["film"], ray=address))
