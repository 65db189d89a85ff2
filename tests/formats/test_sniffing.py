"""Lists that other programs write are told by what they hold."""

import json
import shutil
from fractions import Fraction

import pytest

from scenecol.formats.reading import read_list
from scenecol.timeline.clock import FrameClock
from scenecol.workflows.chapters import convert_chapters
from tests.formats.samples import NTSC_RATE, run, shots_at

CHAPTERS = [(0, "Opening"), (60, "Harbour"), (120, "Storm")]
PREMIERE = "Marker Name\tDescription\tIn\tOut\tDuration\tMarker Type\t\n"
RESOLVE = (
    "#,Reel,Match,V,C,Dur,Source In,Source Out,Record In,Record Out,Name,Comments,Color,Notes\n"
)


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **film):
        path = tmp_path / "list.txt"
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        marks = read_list(path, FrameClock.of(shots_at(**{"frames": 105_000} | film)))
        return [(mark.start, mark.title) for mark in marks]

    return read


def rows(template, hour="00"):
    return "".join(
        template.format(n=minute + 1, tc=f"{hour}:0{minute}:00:00", title=title) + "\n"
        for minute, (_, title) in enumerate(CHAPTERS)
    )


@pytest.mark.parametrize("timecode", [None, "01:00:00:00", "14:22:10:05", "00:10:00:00"])
@pytest.mark.parametrize("hour", ["00", "01", "10"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        (PREMIERE, "{title}\tA note\t{tc}\t11:00:00:00\t00:00:00:00\tChapter\t"),
        (PREMIERE, "\t{title}\t{tc}\t{tc}\t00:00:00:00\tComment"),
        (
            "Markenname\tBeschreibung\tIn\tOut\tDauer\tMarkentyp\n",
            "{title}\t\t{tc}\t{tc}\t\tKapitel",
        ),
        ("Asset Name\tIn Point\tDescription\n", "Sequence 01\t{tc}\t{title}"),
        (RESOLVE, "{n},,,,,,05:00:00:00,05:00:00:01,{tc},{tc},Marker {n},,Blue,{title}"),
        (RESOLVE, "{n},A1,,V1,C,,05:00:00:00,,{tc},,{title},,,\n{n},A1,,A1,C,,,,{tc},,x.wav,,,"),
    ],
)
def test_editors_markers_count_from_their_timeline_s_start(header, row, hour, timecode, read):
    assert read(header + rows(row, hour), encoding="utf-16", timecode=timecode) == CHAPTERS


@pytest.mark.parametrize(
    ("timecode", "marker", "seconds"),
    [
        (None, "01:01:00:00", 60),
        (None, "00:59:00:00", 3540),
        ("14:22:10:05", "14:23:10:05", 60),
        ("00:59:50:00", "01:00:00:00", 10),
        ("23:59:00:00", "00:01:00:00", 120),
    ],
)
def test_a_first_marker_need_not_open_the_timeline(timecode, marker, seconds, read):
    assert read(f'{PREMIERE}"A" b\t\t{marker}', timecode=timecode) == [(seconds, '"A" b')]


@pytest.mark.parametrize(("marker", "frame"), [("01;10;00;00", 17982), ("01:10:00:00", 18000)])
def test_a_timeline_has_its_own_drop_frame_mode(marker, frame, read):
    [(seconds, _)] = read(f"{PREMIERE}A\t\t{marker}", rate=NTSC_RATE, timecode="14:00:00;00")
    assert seconds == pytest.approx(float(frame / Fraction(NTSC_RATE)))


@pytest.mark.parametrize("wrap", [lambda c: {"id": "x", "title": "Film", "chapters": c}, list])
def test_yt_dlp_s_json(wrap, read):
    chapters = [{"start_time": s, "title": title, "end_time": s + 60.0} for s, title in CHAPTERS]
    assert read(json.dumps(wrap(chapters))) == CHAPTERS


@pytest.fixture
def chaptered(film, tmp_path):
    (tmp_path / "two.txt").write_text("0:00 Opening\n0:05.6 Harbour\n")
    convert_chapters(film, tmp_path / "two.txt", [str(tmp_path / "two.mkv")])
    return tmp_path / "two.mkv"


@pytest.mark.parametrize("form", ["json", "default"])
def test_what_ffprobe_shows(form, chaptered, program, read):
    shown = run(program("ffprobe"), "-v", "error", "-show_chapters", "-of", form, chaptered)
    assert read(shown) == [(0, "Opening"), (5.6, "Harbour")]


def test_ffmpeg_s_log(read):
    log = (
        "  Duration: 01:10:00.00, start: 0.000000, bitrate: 531 kb/s\n"
        "    Chapter #0:0: start 0.000000, end 60.000000\n      title   : Opening\n"
        "    Chapter #0:1: start 60.000000, end 4200.000000\n"
        "  Stream #0:0: Video: h264\n      title   : A track\n"
    )
    assert read(log) == [(0, "Opening"), (60, "")]


def test_a_film_is_a_list_whatever_its_name(chaptered, tmp_path):
    marks = read_list(shutil.copy(chaptered, tmp_path / "film.bak"), FrameClock.of(shots_at()))
    assert [mark.title for mark in marks] == ["Opening", "Harbour"]


@pytest.mark.parametrize(
    ("declared", "saved"), [("windows-1250", "cp1250"), ("UTF-8", "utf-16"), ("UTF-16", "utf-16")]
)
def test_xml_in_other_encodings(declared, saved, read):
    text = (
        f'<?xml version="1.0" encoding="{declared}"?><Chapters><EditionEntry><ChapterAtom>'
        "<ChapterTimeStart>00:00:00</ChapterTimeStart><ChapterFlagHidden> 0 </ChapterFlagHidden>"
        "<ChapterDisplay><ChapterString>Přístav</ChapterString></ChapterDisplay>"
        "</ChapterAtom></EditionEntry></Chapters>"
    )
    assert read(text, encoding=saved) == [(0, "Přístav")]


def test_webvtt_chapters_are_told_from_captions(read):
    cue = "\n00:00.000 --> 00:04.000\nWhere have you been?\n"
    assert read(f"WEBVTT chapters\n{cue}") == [(0, "Where have you been?")]
    assert read(f"WEBVTT\n{cue.replace('00:04', '04:00')}") == [(0, "Where have you been?")]
