import ctypes
import json
import os
import shutil

import numpy as np
import pytest

from scenecol.errors import FormatError, OutputError
from scenecol.media.chapters import read_chapters as embedded_chapters
from scenecol.media.film import Film
from scenecol.media.pictures import pictures_at
from scenecol.workflows.chapters import convert_chapters, read_chapters
from scenecol.workflows.clips import cut_clips
from tests.platforms import linux_only

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH = 24, 1, 2


def obey_permissions():
    """Root would otherwise ignore them."""
    for capability in (CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH) if os.geteuid() == 0 else ():
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, capability)


@pytest.fixture
def folder(film, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(film, "film.mkv")
    (tmp_path / "list.txt").write_text("0:00 Opening\n0:05.6 Harbour\n")
    return tmp_path


def titles(path):
    return [c.title for c in embedded_chapters(path)]


def test_a_typed_list_is_converted_and_embedded(folder, cli):
    result = cli("chapters", "film.mkv", "list.txt", "-o", "json:-", "-o", "{name}.new.mp4")
    scenes = json.loads(result.stdout)["scenes"]
    assert [(scene["start"], scene["title"]) for scene in scenes] == [
        (0, "Opening"),
        (5.6, "Harbour"),
    ]
    assert [scene.title for scene in read_chapters("film.mkv", "film.new.mp4").scenes] == [
        "Opening",
        "Harbour",
    ]
    assert (
        "--force" in cli("chapters", "film.mkv", "list.txt", "-o", "film.new.mp4", status=1).stderr
    )


def test_ad_breaks_from_the_command_line(folder, cli):
    arguments = "chapters", "film.mkv", "list.txt", "-o", "vmap:-"
    assert "00:00:05.600" in cli(*arguments, "--break-every", "6s", "--min-gap", "0:02").stdout
    assert "not a time" in cli(*arguments, "--break-every", "soon", status=2).stderr


def test_a_list_that_starts_late_gets_an_opening_chapter(folder):
    (folder / "list.txt").write_text("0:05.6 Harbour")
    scenes = read_chapters("film.mkv", "list.txt").scenes
    assert [(scene.start, scene.title) for scene in scenes] == [(0, "Scene 1"), (5.6, "Harbour")]


def test_two_chapters_on_one_frame_are_refused(folder):
    (folder / "list.txt").write_text("5.621\n5.622")
    with pytest.raises(FormatError, match="two chapters start on the frame"):
        read_chapters("film.mkv", "list.txt")


def test_a_films_own_chapters_are_replaced_only_when_asked(folder, caplog):
    convert_chapters("film.mkv", "list.txt", [], in_place=True)
    (folder / "list.txt").write_text("0:00 Other")
    convert_chapters("film.mkv", "list.txt", "copy.mkv", in_place=True)
    assert "--replace-chapters" in caplog.text and not (folder / "copy.mkv").exists()
    assert titles(folder / "film.mkv") == ["Opening", "Harbour"]
    convert_chapters("film.mkv", "list.txt", [], in_place=True, replace_chapters=True)
    assert titles(folder / "film.mkv") == ["Other"]


def test_a_film_that_would_get_one_chapter_is_left_alone(folder, caplog):
    (folder / "list.txt").write_text("0:00 All of it")
    before = (folder / "film.mkv").read_bytes()
    convert_chapters("film.mkv", "list.txt", "copy.mkv", in_place=True)
    assert (folder / "film.mkv").read_bytes() == before and "only one chapter" in caplog.text
    assert titles(folder / "copy.mkv") == ["All of it"]


@pytest.mark.parametrize("keep_times", [False, True])
def test_times_are_kept_when_asked(keep_times, folder):
    long_ago = 1_000_000_000_123_456_700
    os.utime("film.mkv", ns=(long_ago, long_ago))
    convert_chapters("film.mkv", "list.txt", "copy.mp4", in_place=True, keep_times=keep_times)
    for path in (folder / "film.mkv", folder / "copy.mp4"):
        assert titles(path) and (path.stat().st_mtime_ns == long_ago) == keep_times


def test_in_place_needs_a_container_with_chapters(folder):
    (folder / "film.mkv").rename("film.avi")
    with pytest.raises(OutputError, match="holds no chapters"):
        convert_chapters("film.avi", "list.txt", [], in_place=True)


@pytest.mark.parametrize(
    "arguments",
    [
        ("chapters", "film.mkv", "list.txt", "--in-place"),
        ("chapters", "film.mkv", "list.txt", "-o", "copy.mp4"),
        ("chapters", "film.mkv", "list.txt", "-o", "old.xml", "--force"),
        ("clips", "film.mkv", "--chapters", "list.txt", "--out", "."),
    ],
)
@linux_only
@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_disk_that_takes_no_more_loses_nothing(arguments, fault, folder, cli):
    import resource

    def limit():
        if fault == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
        else:
            obey_permissions()

    (folder / "old.xml").write_text("mine")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    folder.chmod(0o755 if fault == "full" else 0o555)
    [line] = cli(*arguments, status=1, preexec_fn=limit).stderr.splitlines()
    folder.chmod(0o755)
    assert "cannot be written" in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@linux_only
def test_a_folder_that_may_not_be_read_is_named(folder, cli):
    (folder / "locked").mkdir(0)
    run = cli("shots", ".", preexec_fn=obey_permissions)
    (folder / "locked").rmdir()
    assert "locked: cannot be searched" in run.stderr and "4 shots" in run.stdout


def test_clips_by_a_list_report_their_moves_and_are_not_overwritten(folder, cli):
    (folder / "list.txt").write_text("frames\n0\n70")
    arguments = "clips", "film.mkv", "--chapters", "list.txt", "--out", "clips", "--copy"
    second = cli(*arguments).stdout.splitlines()[1]
    assert "film-scene-002.mkv" in second and "moved 0.400 s earlier" in second
    with pytest.raises(OutputError, match="--force"):
        cut_clips("film.mkv", "new/../clips", chapters="list.txt", copy=True)


def looks(film, frames):
    pictures = dict(pictures_at(film, frames, 36))
    return np.array([pictures[frame].resize((16, 9)) for frame in frames], float)


@pytest.mark.parametrize(
    "name",
    [
        "broadcast.ts",
        "clock_jumps_back.ts",
        "cover_track_first.mkv",
        "edit_list.mp4",
        "h264_b_frames.avi",
        "starts_at_100s.mkv",
        "variable_rate.mkv",
        "video_starts_late.mkv",
    ],
)
def test_chapters_and_clips_fall_on_an_awkward_films_cuts(name, awkward, folder):
    with (awkward / "expected.tsv").open(encoding="utf-8") as table:
        cuts = next(line.split("\t")[2] for line in table if line.startswith(name)).split(",")
    film = Film.open(awkward / name)
    frames = [film.clock.frame_at(float(cut) + 0.03) for cut in cuts]
    firsts, lasts = looks(film, frames), looks(film, [frame - 1 for frame in frames])
    assert np.abs(firsts - lasts).mean(axis=(1, 2, 3)).min() > 20  # so these are the cuts
    (folder / "list.txt").write_text("\n".join(f"{film.times[frame]:.3f}" for frame in frames))

    convert_chapters(film.path, "list.txt", ["copy.mp4"])
    copy = Film.open("copy.mp4")
    marked = [copy.clock.frame_at(c.start) for c in embedded_chapters(copy.path)[1:]]
    assert np.array_equal(looks(copy, marked), firsts)
    assert np.array_equal(looks(copy, [frame - 1 for frame in marked]), lasts)

    clips = [Film.open(clip.path) for clip in cut_clips(film.path, "clips", chapters="list.txt")]
    for before, after, last, first in zip(clips, clips[1:], lasts, firsts, strict=False):
        assert np.abs(looks(before, [before.frame_count - 1]) - last).mean() < 3
        assert np.abs(looks(after, [0]) - first).mean() < 3


def test_a_clip_for_each_detected_shot(folder):
    clips = cut_clips("film.mkv", "clips", per="shot")
    assert [Film.open(clip.path).frame_count for clip in clips] == [60, 80, 90, 70]


def test_clips_of_a_damaged_film_say_what_is_missing(folder, caplog):
    os.truncate("film.mkv", (folder / "film.mkv").stat().st_size // 2)
    assert cut_clips("film.mkv", "clips", per="shot", copy=True)
    assert "film.mkv: The file is cut short" in caplog.text
