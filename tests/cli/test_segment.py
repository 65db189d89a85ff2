"""`segment-scenes` and `scenecol shots`, as users run them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

import scenecol
from scenecol.cli.main import COMMANDS, load_command
from tests.platforms import linux_only, posix_only

SCENECOL = Path(sys.executable).with_name("scenecol")


def test_scenes_are_printed_and_nothing_is_written_beside_the_film(film, tmp_path):
    copy = Path(shutil.copy(film, tmp_path))
    command = [SCENECOL.with_name("segment-scenes"), copy, "--count", "2"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "2 scenes, 4 shots" in run.stdout and "Scene 2" in run.stdout and not run.stderr
    assert list(tmp_path.iterdir()) == [copy] and copy.read_bytes() == film.read_bytes()


def test_the_command_and_python_agree_on_every_run(film, cli):
    record = json.loads(cli("segment", film, "-o", "json:-", "--no-cache").stdout)
    result = scenecol.segment(film, cache=False)
    assert [shot["start_frame"] for shot in record["shots"]] == [0, 60, 140, 230]
    assert record["scores"] == list(result.scores) and record["duration"] == result.duration


def test_a_count_that_cannot_be_met_is_explained(film, cli):
    assert "no more shots" in cli("segment", film, "--count", 9).stderr
    assert "Lower --min-length" in cli("segment", film, "--count", 4, "--min-length", 5).stderr


def test_listed_shots_replace_the_detector(film, cli, tmp_path):
    (tmp_path / "scenes.txt").write_text("0 99\n100 199\n210 299\n")
    run = cli("segment", film, "--shots", tmp_path / "scenes.txt", "-o", "json:-")
    assert [shot["start_frame"] for shot in json.loads(run.stdout)["shots"]] == [0, 100, 205]


def test_shots_are_scored_and_plotted(film, cli, tmp_path):
    (tmp_path / "truth.txt").write_text("0 59\n60 139\n140 189\n200 299\n")
    run = cli("shots", film, "--truth", tmp_path / "truth.txt", "--plot", tmp_path / "signal.png")
    rows = {line.split()[0]: line.split()[1:] for line in run.stdout.splitlines()}
    assert rows["all"] == ["66.7", "66.7", "66.7", "2", "1", "1"]
    assert rows["gradual"][3:] == ["0", "1", "0"]
    assert Image.open(tmp_path / "signal.png").width > 1000


def test_one_bad_film_stops_no_other(film, cli, tmp_path):
    (tmp_path / "films/deep").mkdir(parents=True)
    (tmp_path / "films/a.mkv").write_text("no film")
    shutil.copy(film, tmp_path / "films/deep/b.mkv")
    run = cli("shots", "films", "-o", "out/{relpath}.json", status=1, cwd=tmp_path)
    assert "a.mkv: is not a video" in run.stderr and "1 of 2 films failed" in run.stderr
    assert [path.name for path in (tmp_path / "out").rglob("*.json")] == ["b.json"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["missing.mkv"], 1, "missing.mkv: no such file"),
        (["FILM", "--model", "."], 1, "is not a model"),
        (["FILM", "--shots", "missing.txt"], 1, "missing.txt: no such file"),
        pytest.param(["FILM", "-o", "/proc/a.xml"], 1, "cannot be written", marks=linux_only),
        (["FILM", "--detector", "magic"], 2, "no detector 'magic'"),
        (["FILM", "--count", "3", "--threshold", "0.5"], 2, "contradict"),
        (["FILM", "--quick", "--detector", "pixel"], 2, "Give one"),
    ],
)
def test_bad_input_gets_one_line(film, cli, tmp_path, arguments, status, cause):
    words = (film if word == "FILM" else word for word in arguments)
    run = cli("segment", *words, status=status, cwd=tmp_path)
    assert cause in run.stderr and run.stderr.count("\n") == 1 and not run.stdout


def test_without_a_network_one_line_says_how_to_supply_the_backbone(film, cli, tmp_path):
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    run = cli("segment", film, "--no-cache", status=1, env=offline)
    assert "SCENECOL_BACKBONES" in run.stderr and run.stderr.count("\n") == 1 and not run.stdout


@posix_only
def test_a_full_disk_is_named(film, cli):
    import resource

    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    run = cli("shots", film, "--no-cache", status=1, preexec_fn=no_room)
    assert "has no room" in run.stderr and run.stderr.count("\n") == 1


@posix_only
def test_a_closed_pipe_ends_quietly(film):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([SCENECOL, "shots", film], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (1, b"")


@linux_only
def test_ctrl_c_stops_the_work_and_leaves_nothing(film, ffmpeg, tmp_path):
    long = ffmpeg("-stream_loop", 200, "-i", film, "-c", "copy", tmp_path / "long.mkv")
    command = [SCENECOL, "segment", long, "-o", tmp_path / "out.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(Path(f"/proc/{process.pid}/task").iterdir())) < 5:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "error: Interrupted."
    assert process.returncode == 130 and list(tmp_path.iterdir()) == [long]


@pytest.mark.parametrize("arguments", [["--help"], ["shots", "FILM"], ["segment", "FILM"]])
def test_help_shots_and_cached_scenes_do_without_torch(film, cli, arguments):
    scenecol.segment(film)
    words = (film if word == "FILM" else word for word in arguments)
    imports = cli(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "click" in imports and not {"torch", "faiss"} & set(imports)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example(name):
    command = load_command(name)
    for each in [command, *getattr(command, "commands", {}).values()]:
        assert "Example" in each.epilog


def test_the_shell_completes_commands_and_detectors(cli):
    def complete(words):
        shell = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return cli(env=os.environ | shell | {"_SCENECOL_COMPLETE": "bash_complete"}).stdout.split()

    assert complete("scenecol pre") == ["plain,pretrain"]
    assert complete("scenecol shots --detector hi") == ["plain,histogram"]


def test_the_doctor_finds_a_sound_installation_sound_and_names_faults(cli, tmp_path):
    assert "FAULT" not in cli("doctor").stdout
    (no_folder := tmp_path / "file").touch()
    broken = {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    broken["SCENECOL_CACHE"] = str(no_folder)
    lines = cli("doctor", status=1, env=os.environ | broken).stdout.splitlines()
    assert [line.split()[1] for line in lines if "FAULT" in line] == ["cache", "model", "tagger"]
