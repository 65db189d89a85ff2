import os
import subprocess
import sys

import pytest

from scenecol.errors import ScenecolError
from scenecol.support import batch
from scenecol.support.processes import Remote
from tests.cluster import ROOT
from tests.libraries import feature_library, is_running, wait_for

# Every use of FAISS and k-means, as on macOS.
MAC = """
import sys
import numpy as np
from scenecol.support import processes
processes.OPENMP_CLASHES = True
import scenecol
from scenecol.summary.frames.clusters import cluster

film, library, out = sys.argv[1:]
assert all(finding.is_sound for finding in scenecol.examine())
assert [shot.start_frame for shot in scenecol.detect_shots(film, "kernel").shots][1] == 60
scenecol.pretrain(library, out, overrides=["epochs=1"], device="cpu")
for _ in ("build the index", "load it"):
    assert scenecol.search(library, "film-2@7", device="cpu")[0].shot == 3
centres, _ = cluster(np.outer([0, 1, 2, 9.0], np.ones(4)), np.ones(4), 2)
assert sorted(centres) == [1, 3]
assert "torch" in sys.modules and not {"faiss", "sklearn"} & sys.modules.keys()
for remote in processes._remotes.values():
    assert not remote.call(eval, "'torch' in __import__('sys').modules")
"""


def test_where_runtimes_clash_faiss_never_meets_torch(film, tmp_path):
    library = feature_library(tmp_path / "library").folder
    command = [sys.executable, "-c", MAC, film, library, tmp_path / "model"]
    subprocess.run(command, check=True, cwd=ROOT)


def test_a_remote_passes_on_values_and_errors_and_ends_with_its_owner():
    remote = Remote({"SCENECOL_EXAMPLE": "set"})
    assert remote.call(os.getenv, "SCENECOL_EXAMPLE") == "set"
    with pytest.raises(ValueError, match="invalid literal"):
        remote.call(int, "x")
    pid = remote.call(os.getpid)
    assert is_running(pid) and pid != os.getpid()
    del remote
    wait_for(lambda: not is_running(pid), 30)


def test_a_remote_that_dies_gets_one_line():
    remote = Remote()
    with pytest.raises(ScenecolError, match="status 7"):
        remote.call(os._exit, 7)
    assert not remote.is_usable


def test_a_worker_s_standard_input_is_not_its_pipe():
    """On Windows, importing SciPy blocks while another thread reads standard input."""
    work = "__import__('os').read(0, 1), __import__('scipy.ndimage').__name__"
    [(_, value)] = batch.run(eval, [work], batch.Workers(patience=60), pytest.fail)
    assert value == (b"", "scipy")
