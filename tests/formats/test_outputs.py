import subprocess
import sys
from pathlib import Path

import pytest

from scenecol.errors import OutputError, UsageError
from scenecol.formats.outputs import plan, save
from scenecol.formats.targets import Target
from scenecol.formats.writing import OutputOptions
from scenecol.timeline.breaks import BreakRule
from tests.formats.samples import scenes_at
from tests.platforms import posix_only

TWO = [(Path("in/a/x.mkv"), Path("a/x.mkv")), (Path("in/b/x.mp4"), Path("b/x.mp4"))]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def paths(jobs):
    return [output.path.as_posix() for job in jobs for output in job.outputs]


@pytest.mark.parametrize(
    ("spec", "target"),
    [
        ("a.XML", ("xml", "a.XML")),
        ("youtube:-", ("youtube", "-")),
        ("-", ("json", "-")),
        ("podcast:a.json", ("podcast", "a.json")),
        ("Part2:Return.vtt", ("vtt", "Part2:Return.vtt")),
    ],
)
def test_the_extension_or_a_prefix_picks_the_format(spec, target):
    assert Target.parse(spec) == Target(*target)


def test_a_tilde_that_the_shell_left_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    specs, home = ["~/{name}.xml", "youtube:~/a.txt", "~a b.csv"], tmp_path.as_posix()
    assert paths(plan(specs, TWO[:1])) == [f"{home}/x.xml", f"{home}/a.txt", "~a b.csv"]


def test_fields_are_filled_once_and_name_no_other_folder():
    assert paths(plan(["out/{relpath}.xml"], TWO)) == ["out/a/x.xml", "out/b/x.xml"]
    assert paths(plan(["{dir}/{name}.xml"], TWO)) == ["in/a/x.xml", "in/b/x.xml"]
    odd = [(Path(name), Path(name)) for name in ("{dir}.mkv", "...mkv")]
    assert paths(plan(["out/{name}/a.xml"], odd)) == ["out/{dir}/a.xml", "out/...mkv/a.xml"]


@pytest.mark.parametrize(
    ("specs", "options", "message"),
    [
        (["a.doc"], {}, "names no format"),
        (["mkv:-"], {}, "standard output"),
        (["{title}.xml"], {}, "no field {title}"),
        (["{name}.xml"], {"force": True}, "would both be written"),
        (["json:-"], {}, "would both be written"),
        (["{relpath}.xml", "vtt:./{relpath}.xml"], {}, "two outputs"),
        (["{relpath}.xml"], {"breaks": BreakRule(2)}, "No output holds ad breaks"),
        ([], {"force": True, "skip_existing": True}, "contradict"),
    ],
)
def test_wrong_usage(specs, options, message):
    with pytest.raises(UsageError, match=message):
        plan(specs, TWO, OutputOptions(**options))


def test_an_output_is_replaced_only_by_force():
    Path("a.xml").write_text("mine")
    for spelling in ("a.xml", "new/../a.xml"):
        with pytest.raises(OutputError, match="--force"):
            save(scenes_at(), spelling)
    [job] = plan(["a.xml"], TWO[:1], OutputOptions(skip_existing=True))
    assert not job.prepare() and Path("a.xml").read_text() == "mine"
    save(scenes_at(), Path("a.xml"), force=True)
    assert "<Chapters>" in Path("a.xml").read_text()


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    "spec", ["film.mkv", "json:film.mkv", "txt:new/../film.mkv", "a/b/../../film.mkv", "txt:hard"]
)
def test_no_spelling_of_a_film_replaces_it(spec, force):
    Path("film.mkv").write_text("a film")
    Path("hard").hardlink_to("film.mkv")
    with pytest.raises(OutputError, match="--in-place"):
        save(scenes_at(), spec, force=force)
    assert Path("film.mkv").read_text() == "a film"


@posix_only
@pytest.mark.parametrize("spec", ["link.mkv", "txt:new/../link.mkv", "txt:deep/../../film.mkv"])
def test_no_link_to_a_film_replaces_it(spec):
    Path("film.mkv").write_text("a film")
    Path("link.mkv").symlink_to("film.mkv")
    Path("a/b").mkdir(parents=True)
    Path("deep").symlink_to("a/b")
    with pytest.raises(OutputError, match="--in-place"):
        save(scenes_at(), spec, force=True)


def test_text_replaces_no_other_film_either():
    Path("other.mp4").write_text("a film")
    with pytest.raises(OutputError, match="is a film"):
        save(scenes_at(), "txt:other.mp4", force=True)
    for _ in range(2):
        save(scenes_at(), "chapters.ogm", force=True)


def test_an_output_that_appears_during_the_analysis_is_kept():
    [job] = plan(["a.xml"], TWO[:1])
    Path("a.xml").write_text("mine")
    with pytest.raises(OutputError, match="--force"):
        job.write(scenes_at())
    assert Path("a.xml").read_text() == "mine"


def test_places_that_cannot_be_written_are_refused_by_the_plan():
    Path("folder.xml").mkdir()
    Path("file").touch()
    for spec in ("folder.xml", "file/a.xml"):
        with pytest.raises(OutputError, match=Path(spec).name):
            plan([spec], TWO[:1], OutputOptions(force=True))


def test_a_name_that_kodi_would_obey_gets_a_warning(caplog):
    save(scenes_at(), "film.edl")
    assert "Kodi" in caplog.text


def test_text_formats_need_neither_torch_nor_pyav():
    script = """
import sys
from scenecol import save
from scenecol.formats import targets
from tests.formats.samples import scenes_at
for format in targets.TEXT_FORMATS.keys() - {"html"}:
    save(scenes_at(), f"{format}:-")
sys.exit(bool({"torch", "av"} & sys.modules.keys()))
"""
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", script], cwd=root, check=True, capture_output=True)
