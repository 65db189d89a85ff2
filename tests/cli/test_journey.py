"""The commands from end to end, as typed. CI also runs this file on Windows' Python."""

import json
import os
import subprocess
import sys
from pathlib import Path

import av
import pytest

from tests.films import film_of_shots

NAME = "Amélie [1] 100% 映画"


def chapter_starts(path):
    with av.open(f"file:{path}") as film:
        return [float(chapter["start"] * chapter["time_base"]) for chapter in film.chapters()]


@pytest.fixture
def films(tmp_path):
    """An MKV and an MP4 of twelve shots, each 1.2 s long, whose recording is long over."""
    (folder := tmp_path / "my films").mkdir()
    for seed, name in enumerate([f"{NAME}.mkv", "other.mp4"]):
        os.utime(film_of_shots(folder / name, [30] * 12, seed), (1e9, 1e9))
    return folder


def test_films_are_chaptered_in_place(cli, films):
    given = films / "*.m*" if sys.platform == "win32" else films
    lists = f"podcast:{films / '{name}.json'}"
    cli("segment", given, "--count", 3, "--min-length", 1, "--in-place", "-o", lists)
    for film in (films / f"{NAME}.mkv", films / "other.mp4"):
        listed = json.loads(film.with_suffix(".json").read_bytes())["chapters"]
        assert len(listed) == 3
        assert chapter_starts(film) == pytest.approx([c["startTime"] for c in listed], abs=0.002)
    assert len(list(films.iterdir())) == 4


def test_a_printed_list_has_the_bytes_of_a_saved_one(film, tmp_path):
    command = [Path(sys.executable).with_name("scenecol"), "shots", film]
    printed = subprocess.check_output([*command, "-o", "csv:-", "-o", tmp_path / "shots.csv"])
    assert printed == (tmp_path / "shots.csv").read_bytes()


def test_a_library_is_ingested_labelled_fine_tuned_searched_and_summarised(cli, films, tmp_path):
    library, tuned, out = tmp_path / "library", tmp_path / "tuned", tmp_path / "summaries"
    assert "2 added" in cli("ingest", films, "--library", library).stdout
    labels = [tmp_path / f"{name}.txt" for name in (NAME, "other")]
    for path in labels:
        path.write_text("0:00 One\n0:06 Two\n0:12 Three\n", "utf-16")
    cli("import", "labels", *labels, "--library", library)

    assert "2 validation films" in cli("finetune", library, "--out", tuned, "epochs=1").stdout
    found = cli("search", library, "other@0:04", "--model", tuned, "-o", "-").stdout
    best = json.loads(found)["hits"][0]
    assert (best["film"], best["shot"]) == ("other", 3)

    assert "2 added" in cli("summarize", library, "--out", out, "--workers", 1).stdout
    record = json.loads((out / NAME / "summary.json").read_bytes())
    assert len(record["frames"]) > 1
    assert all((out / NAME / frame["file"]).is_file() for frame in record["frames"])
    assert "2 already there" in cli("summarize", library, "--out", out).stdout
