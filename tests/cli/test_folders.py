"""What a command does to a media server's folder."""

import os
import shutil
from pathlib import Path

import pytest

from scenecol import convert_chapters
from scenecol.media.chapters import read_chapters
from tests.films import film_of_shots

COPIES = ["Film/Film.mkv", "Film/sample.mkv", "Film/@eaDir/a.mkv", "#recycle/a.mkv", "out/a.mkv"]


@pytest.fixture(autouse=True)
def media(film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in COPIES:
        Path("media", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(film, Path("media", name))
    Path("media/out/.ignore").touch()
    film_of_shots(Path("media/take.mkv"), [50])
    for path in contents():
        os.utime(path, (1e9, 1e9))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_only_the_films_that_are_meant_change(cli):
    before = contents()
    cli("shots", "media", "--in-place", "--exclude", "sample*", "--keep-times")
    [changed] = [path for path, data in contents().items() if data != before.get(path)]
    assert changed == Path("media/Film/Film.mkv") and changed.stat().st_mtime == 1e9
    assert len(read_chapters(changed)) == 4


def test_detection_never_replaces_chapters_by_a_single_one(cli):
    Path("two.txt").write_text("0:00 One\n0:01 Two\n")
    convert_chapters("media/take.mkv", "two.txt", [], in_place=True)
    cli("shots", "media/take.mkv", "--in-place", "--replace-chapters")
    assert [c.title for c in read_chapters(Path("media/take.mkv"))] == ["One", "Two"]


@pytest.mark.parametrize("command", ["segment", "shots"])
def test_a_dry_run_lists_the_work_and_the_refusals_and_writes_nothing(command, cli):
    os.truncate("media/take.mkv", Path("media/take.mkv").stat().st_size // 2)
    before, film = contents(), Path("media/Film/Film.mkv")
    options = "--in-place", "-o", "lists/{name}.xml", "--exclude", "sample*", "--dry-run"
    run = cli(command, "media", *options, status=1)
    assert run.stdout.splitlines() == [
        f"{film}: would write {Path('lists/Film.xml')}",
        f"{film}: would add chapters in place",
    ]
    assert "take.mkv: is unfinished" in run.stderr
    assert contents() == before and not Path("lists").exists()


def test_a_dry_run_draws_no_plot_and_still_checks_a_list(cli):
    Path("late.txt").write_text("0:00 One\n9:00 Two\n")
    before = contents()
    run = cli("shots", "media/take.mkv", "--plot", "a.png", "-o", "a.csv", "--dry-run")
    assert [line.split()[-1] for line in run.stdout.splitlines()] == ["a.csv", "a.png"]
    run = cli("chapters", "media/take.mkv", "late.txt", "--in-place", "--dry-run", status=1)
    assert "past the film's end" in run.stderr and contents() == before
