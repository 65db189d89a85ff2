import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from scenecol import Library, ingest_films
from scenecol.errors import OutputError
from scenecol.pipeline.scan import extract
from tests.cluster import loopback_cluster
from tests.films import film_of_shots
from tests.libraries import contents, full_disk, is_running, wait_for
from tests.platforms import posix_only

ODD_NAME = "b: \udce9 $(x).mp4" if sys.platform == "linux" else "b é $(x).mp4"


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """Three films, two of which share a name."""
    folder = tmp_path_factory.mktemp("films")
    (folder / "sequel").mkdir()
    for seed, name in enumerate(["a.mkv", "sequel/a.mkv", ODD_NAME]):
        film_of_shots(folder / "new.mkv", (20, 25, 20), seed).rename(folder / name)
    return folder


@pytest.fixture(scope="module")
def finished(films, tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    assert len(ingest_films(films, library, workers=1).added) == 3
    return library


def start(films, library, *options, **popen):
    command = [Path(sys.executable).with_name("scenecol"), "ingest", films, "--library", library]
    return psutil.Popen([*command, *options], stderr=subprocess.PIPE, text=True, **popen)


def test_it_stores_what_segment_reads(films, finished):
    library, fresh = Library(finished), extract(films / "sequel/a.mkv")
    stored = library.film("sequel/a.mkv").material
    assert stored.timeline == fresh.timeline
    assert [shot.start_frame for shot in stored.timeline.shots] == [0, 20, 45]
    assert np.array_equal(stored.log_mel, fresh.log_mel)
    for at in np.ndindex(3, 3):
        assert stored.keyframes.jpeg(*at) == fresh.keyframes.jpeg(*at)
    assert len({film.name for film in library.films()}) == 3


def test_a_moved_or_copied_film_is_not_decoded_again(films, finished, tmp_path):
    shutil.copy(films / "a.mkv", tmp_path / "first.mkv")
    ingest_films(tmp_path / "first.mkv", tmp_path / "library")
    keyframes = Library(tmp_path / "library").film("first").folder / "keyframes.bin"
    before = keyframes.stat()
    shutil.copy(tmp_path / "first.mkv", tmp_path / "copy.mkv")
    assert ingest_films(tmp_path / "copy.mkv", tmp_path / "library").unchanged == ["first"]
    (tmp_path / "first.mkv").rename(tmp_path / "moved.mkv")
    assert ingest_films(tmp_path / "moved.mkv", tmp_path / "library").updated == ["moved"]
    [film] = Library(tmp_path / "library").films()
    assert film.timeline.source == tmp_path / "moved.mkv"
    assert keyframes.stat().st_mtime_ns == before.st_mtime_ns


@posix_only
def test_bad_files_are_listed_at_the_end(films, tmp_path, cli):
    (tmp_path / "text.mkv").write_text("not a film")
    os.mkfifo(tmp_path / "pipe.mkv")
    bad = [tmp_path / name for name in ("text.mkv", "pipe.mkv", "absent.mkv")]
    options = ["--library", tmp_path / "library", "--workers", 1]
    result = cli("ingest", *bad, films / "a.mkv", *options, status=1)
    assert result.stdout == "1 added, 0 updated, 0 already there, 3 failed\n"
    assert {line.split(": ")[1] for line in result.stderr.splitlines()} == set(map(str, bad))


def test_kills_at_random_moments_lose_nothing(films, finished, tmp_path):
    moments = random.Random(0)
    for _ in range(4):
        before = set(tmp_path.glob("films/*"))
        process = start(films, tmp_path, "--workers", "1")
        # Films are written in the last moments of their work: aim there.
        wait_for(lambda: set(tmp_path.glob("films/*")) - before or process.poll() is not None)  # noqa: B023
        time.sleep(moments.uniform(0, 0.01))
        with suppress(psutil.NoSuchProcess):
            for member in [*process.children(), process]:
                member.kill()
        process.communicate()
        for film in Library(tmp_path).films():
            assert film.material.keyframes.jpeg(2, 2)
    assert not ingest_films(films, tmp_path, workers=1).failures
    assert contents(tmp_path) == contents(finished)


def test_two_commands_share_a_library(films, finished, tmp_path):
    both = [start(films, tmp_path / "new", "--workers", "1") for _ in range(2)]
    assert [(process.communicate()[1], process.returncode) for process in both] == [("", 0)] * 2
    assert contents(tmp_path / "new") == contents(finished)


@posix_only
def test_ctrl_c_stops_even_workers_that_do_not_answer(films, tmp_path):
    process = start(films, tmp_path, "--workers", "2", process_group=0)
    workers = wait_for(lambda: len(found := process.children()) == 2 and found)
    wait_for(lambda: all("import _serve " in worker.cmdline()[-1] for worker in workers))
    wait_for(lambda: all(worker.num_threads() > 1 for worker in workers))  # They take orders.
    for worker in workers:
        worker.suspend()
    os.killpg(process.pid, signal.SIGINT)
    assert process.communicate()[1].strip() == "error: Interrupted."
    assert process.returncode == 130
    assert not any(is_running(worker.pid) for worker in workers)


def test_a_full_disk_stops_it_in_one_line(films, tmp_path, cli):
    options = ["--library", tmp_path, "--workers", 1]
    with full_disk(20_000):
        result = cli("ingest", films, *options, status=1)
    assert result.stderr.count("\n") == 1 and "space" in result.stderr
    assert contents(tmp_path) == {}


def test_a_folder_of_other_things_is_not_made_a_library(films, tmp_path):
    shutil.copytree(films, tmp_path / "films")
    with pytest.raises(OutputError, match="holds something else"):
        ingest_films(films, tmp_path)


@posix_only
def test_two_ray_nodes_build_the_same_library_though_a_worker_is_killed(films, finished, tmp_path):
    def busy_ray_workers():
        for member in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess, IndexError):
                if "import _serve " in member.cmdline()[-1]:
                    yield member.parent()

    with loopback_cluster() as (address, environment):
        process = start(films, tmp_path, "--ray", address, env=environment)
        workers = wait_for(lambda: len(found := list(busy_ray_workers())) == 2 and found)
        assert len({worker.ppid() for worker in workers}) == 2, "each node should have a film"
        workers[0].kill()
        errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert contents(tmp_path) == contents(finished)
