"""As a library, scenecol works in a forked child and leaves its host as it was."""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

import scenecol
from scenecol import progress
from scenecol.models.devices import map_batches
from scenecol.models.model import Model
from scenecol.models.picture import Colour
from scenecol.shots.detector import Detection
from scenecol.support import threads
from tests.cluster import ROOT
from tests.libraries import feature_library, picture_library
from tests.platforms import linux_only, posix_only

# The parent uses torch before scenecol is even imported, and then segments a film itself.
FORKING_HOST = """
import multiprocessing, sys, torch

def work(name):
    import scenecol
    film, library, out = sys.argv[1:]
    scenecol.pretrain(library, f"{out}/{name}", overrides=["epochs=1"], device="cpu")
    hits = [hit.shot for hit in scenecol.search(library, "film-0@3", device="cpu")]
    return scenecol.segment(film, cache=False, device="cpu").scores, hits

def in_child(name):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply_async(work, [name]).get(120)

torch.set_num_threads(2)
torch.ones(2**20).exp()
assert in_child("first") == work("parent") == in_child("second")
"""

WATCHFUL_HOST = """
import os, random, sys, numpy, threadpoolctl, torch
from concurrent.futures import ThreadPoolExecutor
import scenecol

def state():
    in_new_thread = ThreadPoolExecutor(1).submit(torch.get_num_threads).result()
    return {
        "environment": dict(os.environ),
        "threads": (torch.get_num_threads(), in_new_thread),
        "pools": [library.num_threads for library in pools.lib_controllers],
        "torch": torch.get_rng_state().tolist(),
        "numpy": numpy.random.get_state()[1].tolist(),
        "random": random.getstate(),
    }

torch.set_num_threads(3)
pools = threadpoolctl.ThreadpoolController()
before = state()
with ThreadPoolExecutor(3) as pool:
    results = list(pool.map(lambda path: scenecol.segment(path, cache=False), sys.argv[1:] * 3))
assert results[0] == results[1] == results[2]
assert not (changed := [name for name, value in state().items() if value != before[name]]), changed
"""


def run_host(script, *arguments):
    environment = {name: value for name, value in os.environ.items() if "_HUB_DISABLE" not in name}
    subprocess.run(
        [sys.executable, "-c", script, *arguments], check=True, cwd=ROOT, env=environment
    )


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


@linux_only
def test_a_forked_child_gives_its_parent_s_results(film, tmp_path):
    run_host(FORKING_HOST, film, feature_library(tmp_path / "library").folder, tmp_path)


def test_segmenting_from_several_threads_leaves_the_host_as_it_was(film):
    run_host(WATCHFUL_HOST, film)


class Held:
    """A detector that finds nothing, once it is let go."""

    density, size = "keyframes", (32, 18)

    def __init__(self):
        self.reached, self.let_go = threading.Event(), threading.Event()

    def detect(self, reel):
        self.reached.set()
        assert self.let_go.wait(60)
        return Detection([], reel.frames, reel.frames)


def test_the_last_of_overlapping_calls_restores_blas(film):
    before, detectors, calls = blas_threads(), [Held(), Held()], []
    with ThreadPoolExecutor(2) as pool:
        for detector in detectors:
            calls.append(pool.submit(scenecol.detect_shots, film, detector))
            assert detector.reached.wait(60)
        for detector, call in zip(detectors, calls, strict=True):
            detector.let_go.set()
            call.result()
        assert blas_threads() == before
        with threadpool_limits(1, "blas"):  # The host can still set it.
            assert set(blas_threads()) <= {1}


def test_loading_and_training_leave_torch_s_random_state(tmp_path):
    library, before = feature_library(tmp_path / "library"), torch.get_rng_state()
    Model.load()
    scenecol.pretrain(library, tmp_path / "model", overrides=["epochs=1"], device="cpu")
    assert torch.get_rng_state().equal(before)


def test_no_operation_on_a_cpu_is_shared_among_threads(tmp_path, monkeypatch):
    """Such threads spin while one of them waits for a busy core."""
    counts, features, before = [], Colour.features, torch.get_num_threads()

    def counting(encoder, inputs):
        counts.append(torch.get_num_threads())
        return features(encoder, inputs)

    monkeypatch.setattr(Colour, "features", counting)
    Colour().embed(picture_library(tmp_path, 1).films()[0].material, "cpu")
    assert set(counts) == {1} and torch.get_num_threads() == before


def test_a_user_s_own_encoder_is_called_from_one_thread(tmp_path):
    callers = set()

    class Own(Colour):
        kind, shots_per_batch = "own-colour", 1

        def warm_up(self, device):
            callers.add(threading.get_ident())

        def features(self, inputs):
            callers.add(threading.get_ident())
            return super().features(inputs)

    Own().embed(picture_library(tmp_path, 1).films()[0].material, "cpu")
    assert len(callers) == 1


def test_batches_keep_their_order_and_an_error_ends_them():
    cpu = torch.device("cpu")
    assert list(map_batches(abs, range(0, -50, -1), cpu)) == list(range(50))
    with pytest.raises(ZeroDivisionError):
        list(map_batches(lambda number: 1 / number, [1, 0, 2], cpu))


def test_what_a_failed_call_held_is_freed_without_the_garbage_collector():
    """Or a long batch of bad films would run out of open files."""
    held = []

    @threads.in_own_thread
    def fail():
        working_file = threading.Event()
        held.append(weakref.ref(working_file))
        raise ValueError

    gc.disable()
    try:
        with suppress(ValueError):
            fail()
        assert held[0]() is None
    finally:
        gc.enable()


@posix_only
def test_ctrl_c_ends_the_work_and_waits_for_its_cleanup():
    cleaned = []

    @threads.in_own_thread
    def endless():
        try:
            with progress.task("Working") as advance:
                for step in range(10**9):
                    if step == 10**5:
                        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                    advance(1)
        finally:
            cleaned.append(True)

    with pytest.raises(KeyboardInterrupt):
        endless()
    assert cleaned
