import json
import random
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import astuple
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenecol import progress
from scenecol.errors import OutputError, ScenecolError
from scenecol.formats.targets import MUXERS
from scenecol.media.chapters import read_chapters
from scenecol.media.film import Film
from scenecol.media.find import find_films
from scenecol.media.pictures import pictures_at
from scenecol.media.write.chapters import ChapterWriter
from scenecol.media.write.splice.edits import Edit, copy_with
from scenecol.timeline.values import Chapter
from tests.films import film_of_shots
from tests.formats.samples import AWKWARD_TITLES, probe, probed_chapters, run
from tests.platforms import posix_only

CHAPTERS = [(0.0, 2.4, "One"), (2.4, 5.6, "映画"), (5.6, 12.0, "Three")]
MANY_BYTES = [
    "-vf",
    "noise=alls=20:allf=t",
    "-c:v",
    "libx264",
    "-preset",
    "veryfast",
    "-b:v",
    "400k",
]
STARTS_AND_TITLES = ([0, 2.4, 5.6], ["One", "映画", "Three"])


def write_chapters(source, chapters, destination, muxer):
    ChapterWriter(source, destination, muxer).write([Chapter(*c) for c in chapters])


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """As the `film` fixture, but the sound has no lead-in, so that the clock starts at 0."""
    return film_of_shots(tmp_path_factory.mktemp("plain") / "plain.mkv", sound_codec="flac")


@pytest.fixture
def convert(plain, program, tmp_path):
    def convert(name, *options):
        run(program("ffmpeg"), "-i", plain, *options, tmp_path / name)
        return tmp_path / name

    return convert


@pytest.fixture
def rich_mkv(plain, program, tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:09,000 --> 00:00:11,000\nGood night.\n")
    (tmp_path / "old.txt").write_text("CHAPTER01=00:00:00.000\nCHAPTER01NAME=Superseded\n")
    (tmp_path / "font.ttf").write_text("stands in for a font")
    run(
        *(program("mkvmerge"), "-o", tmp_path / "rich.mkv", "--title", "A film"),
        *("--chapters", tmp_path / "old.txt", "--attachment-mime-type", "font/ttf"),
        *("--attach-file", tmp_path / "font.ttf", "--aspect-ratio", "0:2.39"),
        *("--language", "1:pt-BR", "--commentary-flag", "1:1", "--track-name", "1:Talk", plain),
        *("--language", "0:es-419", "--forced-display-flag", "0:1", tmp_path / "a.srt"),
    )
    return tmp_path / "rich.mkv"


def packet_hashes(program, path):
    options = ["-show_data_hash", "md5", "-show_entries", "packet=data_hash,codec_type"]
    packets = probe(program("ffprobe"), path, *options)["packets"]
    kinds = ("video", "audio", "subtitle")
    return [[p["data_hash"] for p in packets if p["codec_type"] == kind] for kind in kinds]


def test_matroska_keeps_all_that_mkvmerge_can_see(rich_mkv, program, tmp_path):
    out = tmp_path / "out.mkv"
    write_chapters(rich_mkv, CHAPTERS, out, "matroska")
    before, after = (json.loads(run(program("mkvmerge"), "-J", path)) for path in (rich_mkv, out))
    assert after == before | {"file_name": str(out), "chapters": [{"num_entries": 3}]}
    assert packet_hashes(program, out) == packet_hashes(program, rich_mkv)
    assert probed_chapters(program("ffprobe"), out) == STARTS_AND_TITLES
    assert b"Superseded" not in out.read_bytes()


def test_a_seek_head_with_no_room_moves_to_the_end(convert, program, tmp_path):
    source = convert("tight.mkv", "-c", "copy")
    data = bytearray(source.read_bytes())
    head = data.index(bytes.fromhex("114d9b74"))
    void = head + 5 + (data[head + 4] & 0x7F)
    assert data[void] == 0xEC
    data[void] = 0xED  # now an element that readers skip, and that we may not overwrite
    source.write_bytes(data)
    for _ in range(2):
        write_chapters(source, CHAPTERS, source, "matroska")
        assert probed_chapters(program("ffprobe"), source) == STARTS_AND_TITLES
        assert source.read_bytes()[void : len(data)] == data[void:]
    assert "映画" in run(program("mkvextract"), source, "chapters", "/dev/stdout").decode()


@pytest.mark.parametrize(
    ("name", "flags"), [("a.mp4", "+faststart"), ("a.mp4", "0"), ("a.mov", "use_metadata_tags")]
)
def test_mp4_keeps_its_tracks_and_tags(name, flags, convert, program):
    source = convert(
        *(name, "-c:v", "copy", "-timecode", "01:00:00:00", "-movflags", flags),
        *("-metadata", "title=A film", "-metadata", "own=tag", "-metadata:s:a", "language=fra"),
    )
    before, hashes = (
        probe(program("ffprobe"), source, "-show_streams", "-show_format"),
        packet_hashes(program, source),
    )
    for chapters in ([(0.0, 12.0, "Superseded")], CHAPTERS):
        write_chapters(source, chapters, source, name[2:])
    after = probe(program("ffprobe"), source, "-show_streams", "-show_format")
    assert after["streams"][:-1] == before["streams"]
    assert after["format"]["tags"] == before["format"]["tags"]
    assert packet_hashes(program, source) == hashes
    assert probed_chapters(program("ffprobe"), source) == STARTS_AND_TITLES
    assert json.loads(run(program("mkvmerge"), "-J", source))["chapters"] == [{"num_entries": 3}]


@pytest.mark.parametrize("source_name", ["in.mkv", "in.mp4"])
@pytest.mark.parametrize(("name", "muxer"), [("out.mkv", "matroska"), ("out.mp4", "mp4")])
def test_300_awkward_chapters_with_every_packet_unchanged(
    source_name, name, muxer, convert, program, tmp_path
):
    source = convert(
        source_name,
        "-c:v",
        "copy",
        "-c:a",
        "aac",
        "-metadata:s:a",
        "language=fra",
        "-metadata",
        "own=tag",
    )
    titles = [*AWKWARD_TITLES, "話" * 200, *map(str, range(289))]
    film, out = Film.open(source), tmp_path / name
    starts = [0.0, *film.times[1:].tolist()]
    write_chapters(source, list(zip(starts, starts[1:], titles, strict=False)), out, muxer)
    found, found_titles = probed_chapters(program("ffprobe"), out)
    stamps = sorted(
        float(p["pts_time"])
        for p in probe(program("ffprobe"), out, "-show_packets", "-select_streams", "v")["packets"]
    )
    assert found[1:] == pytest.approx(stamps[1:], abs=0.0011)
    assert found_titles == titles
    assert packet_hashes(program, out) == packet_hashes(program, source)
    assert (
        probe(program("ffprobe"), out, "-show_streams")["streams"][1]["tags"]["language"] == "fra"
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("late.mkv", ["-c", "copy", "-output_ts_offset", "100"]),
        ("fragments.mp4", ["-c:v", "copy", "-movflags", "frag_keyframe+empty_moov"]),
        ("no_order.avi", ["-c:v", "copy", "-bsf:v", "h264_mp4toannexb", "-an"]),
        ("bare.h264", ["-c:v", "copy"]),
        ("joined.ts", ["-c:v", "copy", "-c:a", "aac"]),
    ],
)
@pytest.mark.parametrize("muxer", ["matroska", "mp4"])
def test_chapters_land_on_their_frames_whatever_the_clock(
    name, options, muxer, convert, program, tmp_path
):
    source, out = convert(name, *options), tmp_path / "out"
    if name == "joined.ts":
        source.write_bytes(source.read_bytes() * 2)
    film = Film.open(source)
    frames = list(range(60, film.frame_count, 80))
    edges = [0.0, *film.times[frames], film.times[-1]]
    write_chapters(source, [(a, b, "x") for a, b in pairwise(edges)], out, muxer)
    shown = probe(
        program("ffprobe"), out, "-select_streams", "v", "-show_entries", "frame=pts_time"
    )
    stamps = [float(frame["pts_time"]) for frame in shown["frames"]]
    assert stamps == sorted(stamps) and len(stamps) == film.frame_count
    starts, _ = probed_chapters(program("ffprobe"), out)
    assert starts[1:] == pytest.approx([stamps[frame] for frame in frames], abs=0.0011)


def test_cover_art_becomes_an_attachment(convert, plain, program, tmp_path):
    next(pictures_at(Film.open(plain), [0]))[1].save(tmp_path / "cover.jpg")
    source = convert(
        *("in.mp4", "-i", tmp_path / "cover.jpg", "-map", "0:v", "-map", "1", "-c", "copy"),
        *("-disposition:v:1", "attached_pic"),
    )
    write_chapters(source, CHAPTERS, tmp_path / "out.mkv", "matroska")
    [cover] = json.loads(run(program("mkvmerge"), "-J", tmp_path / "out.mkv"))["attachments"]
    assert (cover["file_name"], cover["size"]) == (
        "cover.jpg",
        (tmp_path / "cover.jpg").stat().st_size,
    )


def test_what_a_container_cannot_hold_is_refused_beforehand(rich_mkv, convert, program, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(OutputError, match=r"cannot hold its track 2"):
        ChapterWriter(rich_mkv, out, "mp4")
    with pytest.raises(OutputError, match="cannot hold its tag NOTE"):
        ChapterWriter(
            convert("tagged.mkv", "-c", "copy", "-metadata:s:a", "NOTE=quiet"), out, "mp4"
        )
    run(
        program("ffmpeg"),
        "-ss",
        "1",
        "-i",
        convert("a.mp4", "-c:v", "copy"),
        "-c",
        "copy",
        tmp_path / "trimmed.mp4",
    )
    with pytest.raises(OutputError, match="edit list"):
        ChapterWriter(tmp_path / "trimmed.mp4", out, "matroska")


@posix_only
def test_in_place_keeps_permissions_and_links(plain, tmp_path):
    film, link = shutil.copy(plain, tmp_path / "a.mkv"), tmp_path / "link.mkv"
    film.chmod(0o440)
    link.symlink_to(film)
    write_chapters(link, CHAPTERS, link, "matroska")
    assert link.is_symlink() and film.stat().st_mode & 0o777 == 0o440
    assert [*map(astuple, read_chapters(film))] == CHAPTERS


def test_a_damaged_copy_never_replaces_the_film(plain, tmp_path, monkeypatch):
    film = shutil.copy(plain, tmp_path / "a.mkv")
    middle = plain.stat().st_size // 2
    flipped = Edit(middle, middle + 1, bytes([plain.read_bytes()[middle] ^ 1]))
    monkeypatch.setattr(
        "scenecol.media.write.chapters.copy_with",
        lambda source, edits, copy: copy_with(source, [*edits, flipped], copy),
    )
    with pytest.raises(OutputError, match="would lose"):
        write_chapters(film, CHAPTERS, film, "matroska")
    assert film.read_bytes() == plain.read_bytes() and list(tmp_path.iterdir()) == [film]


def reported_steps(work):
    """By the title of each task that `work` starts, the amounts by which it is advanced."""
    steps = defaultdict(list)
    with progress.listening(lambda title, total: nullcontext(steps[title].append)):
        work()
    return steps


def test_each_pass_of_a_remux_reports_progress(convert, tmp_path):
    """The packets are small, only the first is a sync packet, and AVI stores no frame order."""
    source = convert("a.avi", "-an", *MANY_BYTES, "-x264-params", "scenecut=0:keyint=999")
    steps = reported_steps(lambda: write_chapters(source, CHAPTERS, tmp_path / "a.mkv", "matroska"))
    assert set(steps) == {"Reading", "Ordering frames", "Copying", "Verifying"}
    assert min(map(len, steps.values())) >= 2
    assert sum(steps["Copying"]) >= 300


def test_the_search_for_a_late_subtitle_reports_progress(convert, tmp_path, monkeypatch):
    monkeypatch.setattr("scenecol.media.write.remux.sources.LARGE_FILE_BYTES", 0)
    (tmp_path / "a.srt").write_text("1\n00:00:11,000 --> 00:00:11,500\nThe end.\n")
    source = convert("a.mkv", "-i", tmp_path / "a.srt", *MANY_BYTES, "-output_ts_offset", "100")
    steps = reported_steps(lambda: ChapterWriter(source, tmp_path / "b.mkv", "matroska"))
    assert 0 in steps["Copying"]


KILLED_WRITER = """
import contextlib, itertools, os, pathlib, signal, sys
from scenecol import progress
from scenecol.media.write import chapters
from scenecol.media.write.splice import edits
from scenecol.timeline.values import Chapter
steps, film, edits.COPY_BYTES = itertools.count(), pathlib.Path(sys.argv[1]), 20_000
def advance(amount):
    if next(steps) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
with progress.listening(lambda *task: contextlib.nullcontext(advance)):
    chapters.ChapterWriter(film, film, "matroska").write([Chapter(0, 12, "One")])
"""


@posix_only
def test_a_kill_leaves_the_film_whole_and_the_next_run_tidies_up(plain, tmp_path):
    film = shutil.copy(plain, tmp_path / "a.mkv")
    for step in random.Random(0).sample(range(plain.stat().st_size // 20_000), 3):
        killed = subprocess.run([sys.executable, "-c", KILLED_WRITER, film, str(step)])
        assert killed.returncode == -signal.SIGKILL
        assert film.read_bytes() == plain.read_bytes()
        assert [found.path for found in find_films([tmp_path])] == [film]
    write_chapters(film, CHAPTERS, film, "matroska")
    assert [*map(astuple, read_chapters(film))] == CHAPTERS and list(tmp_path.iterdir()) == [film]


@pytest.fixture(scope="module", params=["mkv", "mp4"])
def tiny(request, tmp_path_factory):
    return film_of_shots(tmp_path_factory.mktemp("tiny") / f"a.{request.param}", [3])


@given(changes=st.dictionaries(st.integers(-1500, 800), st.integers(0, 255), max_size=4))
def test_a_mutated_header_or_index_raises_only_our_errors(changes, tiny):
    data, film = bytearray(tiny.read_bytes()), tiny.with_stem("mutated")
    for position, value in changes.items():
        data[position] = value
    film.write_bytes(data)
    try:
        write_chapters(film, [(0, 0.04, "a"), (0.04, 0.12, "b")], film, MUXERS[film.suffix[1:]])
    except ScenecolError:
        assert film.read_bytes() == data
