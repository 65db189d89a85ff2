"""The films hold one picture each, so that no worker has to load a network."""

import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from scenecol import summarize
from scenecol.errors import OutputError, UsageError
from tests.cluster import loopback_cluster
from tests.films import scenery, write_film


def still_film(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_film(path, [scenery(seed, 192, 108)] * 10)


@pytest.fixture
def films(tmp_path):
    for seed, name in enumerate(["a.mkv", "a.mp4", "day 2/b; 50% 映画.mp4"]):
        still_film(tmp_path / "films" / name, seed)
    return tmp_path / "films"


def written(out):
    return {p.relative_to(out): p.read_bytes() for p in out.rglob("*") if p.is_file()}


def test_a_folder_is_summarised_past_a_bad_film_and_resumed(cli, films, tmp_path):
    out = tmp_path / "out"
    (films / "bad.mkv").write_text("no film")
    result = cli("summarize", films, "--out", out, "--workers", 2, status=1)
    assert "3 added" in result.stdout
    [line] = result.stderr.splitlines()
    assert "bad.mkv" in line
    for name in ("a.mkv", "a.mp4", "day 2/b; 50% 映画"):
        record = json.loads((out / name / "summary.json").read_bytes())
        assert (record["format"], record["version"]) == ("scenecol.summary", 1)
        [frame] = record["frames"]
        assert 0 <= frame["time"] < record["duration"]
        assert Image.open(out / name / frame["file"]).size == (192, 108)
        assert Image.open(out / name / "sheet.jpg").width == 1920

    whole = written(out)
    (films / "bad.mkv").unlink()
    shutil.rmtree(out / "a.mp4")
    outcome = summarize(films, out)
    assert (outcome.added, len(outcome.unchanged)) == (["a.mp4"], 2)
    assert written(out) == whole


def test_only_force_replaces_a_summary_and_nothing_replaces_other_files(tmp_path):
    film, out = still_film(tmp_path / "a.mkv", 1), tmp_path / "out"
    summarize(film, out)
    before = written(out)
    assert "--force" in summarize(film, out, "expanded").failures[0]
    still_film(film, 2)
    assert "--force" in summarize(film, out).failures[0]
    assert written(out) == before

    assert summarize(film, out, force=True).updated == ["a"]
    assert len(written(out)) == len(before) and written(out) != before
    for mine in (out / "a" / "notes.txt", out / "a" / "frames" / "mine.jpg"):
        mine.write_text("mine")
        assert mine.name in summarize(film, out, force=True).failures[0]
        mine.unlink()


def test_a_name_that_ends_in_dots_or_a_space_is_known_again(tmp_path):
    films = [still_film(tmp_path / name, 1) for name in ("What if....mkv", "Up .mkv", "Up.mkv")]
    assert len(summarize(films, tmp_path / "out", workers=1).added) == 3
    assert len(summarize(films, tmp_path / "out").unchanged) == 3


def test_bad_requests_are_refused_before_any_work(films, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(UsageError, match="short, medium, expanded"):
        summarize(films, out, "dense")
    with pytest.raises(UsageError, match="not a device"):
        summarize(films, out, device="abacus")
    with pytest.raises(UsageError, match="share one summary folder"):
        summarize([films / "a.mkv", still_film(tmp_path / "a.mkv", 5)], out)
    with pytest.raises(OutputError, match="cannot be written"):
        summarize(films, films / "a.mkv")
    assert not out.exists()


def test_ray_writes_the_same(cli, films, tmp_path):
    summarize(films / "a.mkv", tmp_path / "here")
    with loopback_cluster(nodes=1) as (address, environment):
        command = ["summarize", films / "a.mkv", "--out", tmp_path / "ray", "--ray", address]
        assert "no GPU" in cli(*command, "--device", "cuda", status=2, env=environment).stderr
        cli(*command, env=environment)
    assert written(tmp_path / "ray") == written(tmp_path / "here")


def test_ray_is_asked_for_a_share_of_a_gpu_where_there_is_one(films, tmp_path):
    visible = "__import__('os').environ.get('CUDA_VISIBLE_DEVICES')"
    script = (
        "import sys; from scenecol.support import batch;"
        "workers = batch.Workers(ray=sys.argv[1], device=None);"
        "print(*dict(batch.run(eval, [sys.argv[2]], workers, sys.exit)).values())"
    )
    with loopback_cluster(nodes=1, gpus=1) as (address, environment):
        command = [sys.executable, "-c", script, address, visible]
        assert subprocess.check_output(command, env=environment, text=True).split() == ["0"]
    with pytest.raises(UsageError, match="Ray chooses"):
        summarize(films, tmp_path / "out", ray=address, device="cuda:1")


def test_excluded_films_are_left_out_and_out_is_judged_where_it_leads(films, tmp_path):
    (mine := tmp_path / "out" / "a" / ".hidden.mkv").parent.mkdir(parents=True)
    outcome = summarize(films, tmp_path / "out", exclude=["*.mp4"])
    assert outcome.added == ["a"]
    mine.write_text("mine")
    outcome = summarize(films / "a.mkv", tmp_path / "new" / ".." / "out", force=True)
    assert mine.name in outcome.failures[0] and mine.exists()
