"""`segment`, `shots` and `tag` on a folder, where one film brings its decoder down."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from scenecol.media.chapters import has_chapters
from tests.cluster import loopback_cluster
from tests.libraries import wait_for
from tests.platforms import posix_only

MODEL = Path(__file__).parents[1] / "fixtures/model-v1"
# Every Python that finds this module imports it as it starts.
FAULTY_DECODER = """
import os, time, av

def open_film(file, *arguments, _open=av.open, **keywords):
    name = os.path.basename(str(getattr(file, "name", file)))
    if name.endswith("crash.mkv"):
        os.abort()
    if name.endswith("hang.mkv"):
        time.sleep(600)
    return _open(file, *arguments, **keywords)

av.open = open_film
"""
DYING_DISK = """
import os, pathlib, time

def fsync(descriptor, _fsync=os.fsync):
    if any(pathlib.Path("films").glob(".partial-*")) and not os.path.exists("died"):
        pathlib.Path("died").touch()
        {death}
    _fsync(descriptor)

os.fsync = fsync
"""
SLOW_DISK = """
import os, time

def fsync(descriptor, _fsync=os.fsync):
    time.sleep(1)
    _fsync(descriptor)

os.fsync = fsync
"""


@pytest.fixture(autouse=True)
def films(film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("films").mkdir()
    for name in "az":
        shutil.copy(film, f"films/{name}.mkv")


def starting_with(code):
    Path("sitecustomize.py").write_text(code)
    paths = [str(Path.cwd()), os.environ.get("PYTHONPATH", "")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


@pytest.mark.parametrize("command", ["segment", "shots", "tag"])
def test_a_crash_fails_only_its_film(command, cli):
    shutil.copy("films/a.mkv", "films/crash.mkv")
    environment = starting_with(FAULTY_DECODER)
    run = cli(command, "films", "-o", "out/{name}.json", "--no-cache", status=1, env=environment)
    assert "crash.mkv: its worker crashed twice" in run.stderr
    assert "1 of 3 films failed" in run.stderr
    assert sorted(path.stem for path in Path("out").iterdir()) == ["a", "z"]


def test_a_hang_fails_only_its_film_even_before_it_is_decoded(cli):
    shutil.copy("films/a.mkv", "films/hang.mkv")
    options = "-o", "out/{name}.mkv", "--workers", 2, "--patience", 10
    run = cli("shots", "films", *options, status=1, env=starting_with(FAULTY_DECODER))
    assert "hang.mkv: its worker made no progress for 10 s" in run.stderr
    assert sorted(path.stem for path in Path("out").iterdir()) == ["a", "z"]


def test_workers_print_what_the_process_itself_does(cli):
    Path("films/b.mkv").write_text("no film")
    runs = [cli("shots", "films", "--workers", count, status=1) for count in (0, 2)]
    assert runs[0].stdout == runs[1].stdout and runs[0].stdout.count("4 shots") == 2
    assert runs[0].stderr == runs[1].stderr


@pytest.mark.parametrize("damaged", ["model.json", "weights.safetensors"])
def test_a_damaged_model_stops_the_batch_in_one_line(damaged, cli):
    model = shutil.copytree(MODEL, "model")
    Path(model, damaged).write_text("{")
    run = cli("segment", "films", "--model", model, "-o", "out/{name}.json", status=1)
    assert run.stderr.startswith("error: model") and run.stderr.count("\n") == 1
    assert not Path("out").exists()


@posix_only
def test_ctrl_c_leaves_no_half_written_film():
    before = Path("films/z.mkv").read_bytes()
    command = [Path(sys.executable).with_name("scenecol"), "shots", "films", "--in-place"]
    with subprocess.Popen(command, env=starting_with(SLOW_DISK)) as process:
        wait_for(lambda: any(Path("films").glob(".partial-*")))
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert sorted(path.name for path in Path("films").iterdir()) == ["a.mkv", "z.mkv"]
    assert Path("films/z.mkv").read_bytes() == before


def test_ray_takes_relative_paths_from_the_commands_folder(cli):
    with loopback_cluster(nodes=1) as (address, environment):
        options = "--model", shutil.copytree(MODEL, "model"), "--ray", address
        cli("segment", "films", "-o", "out/{name}.json", *options, env=environment)
    record = json.loads(Path("out/z.json").read_text())
    assert Path(record["source"]) == Path("films/z.mkv") and len(record["shots"]) == 4


def test_a_second_try_accepts_the_outputs_of_the_first(cli):
    environment = starting_with(DYING_DISK.format(death="os.abort()"))
    cli("shots", "films", "--in-place", "-o", "out/{name}.csv", env=environment)
    assert Path("died").exists() and has_chapters(Path("films/a.mkv"))
    assert not any(Path("films").glob(".partial-*"))


def test_a_worker_that_hangs_in_a_copy_leaves_the_film_and_nothing_else(film, cli):
    environment = starting_with(DYING_DISK.format(death="time.sleep(600)"))
    run = cli("shots", "films", "--in-place", "--patience", 10, status=1, env=environment)
    assert "--patience" in run.stderr and Path("films/a.mkv").read_bytes() == film.read_bytes()
    assert not any(Path("films").glob(".partial-*"))


@posix_only
def test_dev_stdout_is_the_commands_own():
    Path("films/z.mkv").unlink()
    command = [Path(sys.executable).with_name("scenecol"), "shots", "films", "--force"]
    with Path("out").open("w") as out, Path("errors").open("w") as errors:
        subprocess.run([*command, "-o", "json:/dev/stdout"], stdout=out, stderr=errors, check=True)
    assert len(json.loads(Path("out").read_text())["shots"]) == 4


def test_a_film_that_is_given_twice_is_changed_once(cli):
    cli("ingest", "films", "--library", "library")
    run = cli("shots", "library", "films", "--in-place", "--workers", 4)
    assert run.stderr.count("Wrote") == 2 and "has chapters already" in run.stderr
