"""Each format, read back by a program that is not ours."""

import csv
import json
from dataclasses import replace
from fractions import Fraction
from xml.etree import ElementTree

import opentimelineio as otio
import pytest

from scenecol.formats.outputs import save
from scenecol.timeline.breaks import BreakRule
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.values import Shot
from tests.formats.samples import (
    FILM_RATE,
    NTSC_RATE,
    long_film,
    probed_chapters,
    read_marks,
    run,
    scenes_at,
    shots_at,
)

AWKWARD_NAME = '<script>=SUM(;# --> "a" \\ \n映画.mkv'


@pytest.fixture(params=[FILM_RATE, NTSC_RATE], ids=["23.976", "29.97"])
def result(request):
    return long_film(request.param, source=AWKWARD_NAME)


@pytest.fixture
def written(tmp_path):
    def write(segmentation, format, **options):
        path = tmp_path / f"out.{format}"
        save(segmentation, f"{format}:{path}", force=True, **options)
        return path

    return write


def starts(result):
    return pytest.approx([scene.start for scene in result.scenes], abs=0.00051)


def titles(result, line_break="\n"):
    return [scene.title.replace("\n", line_break) for scene in result.scenes]


def frames(result, origin=0):
    return [(origin + shot.start_frame, shot.end_frame - shot.start_frame) for shot in result.shots]


def clip_frames(clips):
    return [(c.source_range.start_time.value, c.source_range.duration.value) for c in clips]


@pytest.mark.parametrize(("format", "line_break"), [("xml", "\n"), ("txt", " ")])
def test_mkvmerge_reads(format, line_break, result, written, film, program, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    run(program("mkvmerge"), "-o", tmp_path / "a.mkv", "--chapters", written(result, format), film)
    found = probed_chapters(program("ffprobe"), tmp_path / "a.mkv")
    assert found == (starts(result), titles(result, line_break))


def test_ffprobe_reads_ffmetadata(result, written, program):
    found = probed_chapters(program("ffprobe"), written(result, "ffmeta"))
    assert found == (starts(result), titles(result))


def test_a_last_backslash_swallows_no_chapter(written, program):
    path = written(scenes_at([60, 140], ["a\\", "b \\\n\\", "c"]), "ffmeta")
    assert probed_chapters(program("ffprobe"), path) == ([0, 2.4, 5.6], ["a", "b", "c"])


def test_chromium_reads_webvtt(result, written, browser):
    page = browser.new_page()
    page.set_content("<video><track kind=chapters></video>")
    cues = page.evaluate(
        """text => new Promise(done => {
            const element = document.querySelector("track");
            element.onload = element.onerror = () => done(
                [...element.track.cues].map(c => [c.startTime, c.getCueAsHTML().textContent]));
            element.src = URL.createObjectURL(new Blob([text], {type: "text/vtt"}));
            element.track.mode = "hidden";
        })""",
        written(result, "vtt").read_text("utf-8"),
    )
    assert ([cue[0] for cue in cues], [cue[1] for cue in cues]) == (starts(result), titles(result))


def test_opentimelineio_reads_otio(result, written):
    clips = list(otio.adapters.read_from_file(str(written(result, "otio"))).find_clips())
    assert clip_frames(clips) == frames(result)
    assert [clip.source_range.start_time.to_seconds() for clip in clips] == starts(result)
    assert [clip.name for clip in clips] == titles(result)
    assert otio.url_utils.filepath_from_url(clips[0].media_reference.target_url).endswith(
        "映画.mkv"
    )


@pytest.mark.parametrize(
    ("rate", "timecode", "origin", "mode"),
    [
        (FILM_RATE, None, 0, "NON-DROP FRAME"),
        (FILM_RATE, "10:00:00:00", 864_000, "NON-DROP FRAME"),
        (NTSC_RATE, None, 0, "DROP FRAME"),
        (NTSC_RATE, "01:00:00;00", 107_892, "DROP FRAME"),
        (NTSC_RATE, "01:00:00:00", 108_000, "NON-DROP FRAME"),
    ],
)
def test_opentimelineio_reads_the_edl_in_the_sources_timecode(
    rate, timecode, origin, mode, written
):
    result = long_film(rate, timecode=timecode, source=AWKWARD_NAME)
    path = written(result, "edl")
    timeline = otio.adapters.read_from_file(str(path), rate=float(rate))
    assert f"\nFCM: {mode}\n" in path.read_text("utf-8")
    assert clip_frames(timeline.find_clips()) == frames(result, origin)
    assert timeline.duration().value == 120_000


def test_fcpxml_times_are_whole_frames_from_the_sources_timecode(written):
    result = long_film(FILM_RATE, timecode="01:00:00:00", source=AWKWARD_NAME)
    root = ElementTree.parse(written(result, "fcpxml"))

    def counted(tag, *names):
        elements = root.iter(tag)
        return [tuple(Fraction(e.get(n)[:-1]) * FILM_RATE for n in names) for e in elements]

    assert counted("asset", "start", "duration") == [(86_400, 120_000)]
    assert counted("asset-clip", "start", "duration") == frames(result, 86_400)
    assert counted("asset-clip", "offset", "duration") == frames(result)
    assert [marker.get("value") for marker in root.iter("chapter-marker")] == titles(result, " ")


def test_opentimelineio_reads_fcpxml(result, written):
    collection = otio.adapters.read_from_file(str(written(result, "fcpxml")), "fcpx_xml")
    clips = list(collection.find_clips())
    assert [clip.name for clip in clips] == titles(result, " ")
    # The adapter truncates the rate to a whole number and then counts frames at that rate.
    found = [clip.source_range.start_time.to_seconds() for clip in clips]
    assert found == pytest.approx([scene.start for scene in result.scenes], abs=1 / 23)


def test_a_variable_rate_is_conformed_for_editors(written):
    shots = (Shot(0, 2.4, 0, 60), Shot(2.4, 5.6, 60, 76), Shot(5.6, 12, 76, 236))
    result = replace(shots_at(), shots=shots)
    path = written(result, "edl")
    assert "00:00:05:15 00:00:12:00" in path.read_text()
    assert [mark[:2] for mark in read_marks(path, FrameClock.of(result))] == [
        (0, 0),
        (2.4, 60),
        (5.6, 76),
    ]


def test_the_qpfile_forces_an_idr_frame_at_each_start(written):
    assert written(scenes_at([7, 31]), "qp").read_text() == "0 I -1\n7 I -1\n31 I -1\n"


def test_csv_holds_no_formula(result, written):
    with written(result, "csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["start"]) for row in rows] == starts(result)
    assert [row["title"] for row in rows] == [t.replace("=SUM", "'=SUM") for t in titles(result)]


def test_the_pyscenedetect_form(written):
    assert written(shots_at([96], frames=144, rate=24), "scenedetect").read_text().splitlines() == [
        "Timecode List:,00:00:04.000",
        "Scene Number,Start Frame,Start Timecode,Start Time (seconds),End Frame,End Timecode,"
        "End Time (seconds),Length (frames),Length (timecode),Length (seconds)",
        "1,1,00:00:00.000,0.000,96,00:00:04.000,4.000,96,00:00:04.000,4.000",
        "2,97,00:00:04.000,4.000,144,00:00:06.000,6.000,48,00:00:02.000,2.000",
    ]


def test_podcast_json(result, written):
    record = json.loads(written(result, "podcast").read_text())
    assert record["version"] == "1.2.0"
    assert [chapter["startTime"] for chapter in record["chapters"]] == starts(result)
    assert [chapter["title"] for chapter in record["chapters"]] == titles(result)


def test_ad_breaks_as_vmap_csv_json_and_table(written):
    result, rule = scenes_at(scores=(0.6, 0.9, 0.6)), BreakRule(count=1)
    root = ElementTree.parse(written(result, "vmap", breaks=rule)).getroot()
    assert (root.tag, root.get("version")) == ("{http://www.iab.net/videosuite/vmap}VMAP", "1.0")
    assert [cue.attrib for cue in root] == [
        {"timeOffset": "00:00:05.600", "breakType": "linear", "breakId": "mid-1"}
    ]
    assert (
        "\n1,00:00:05.600,5.600,140,00:00:05:15," in written(result, "csv", breaks=rule).read_text()
    )
    assert json.loads(written(result, "json", breaks=rule).read_text())["breaks"][0]["frame"] == 140
    assert written(result, "table", breaks=rule).read_text().endswith("1  00:00:05.600   0.90\n")


def test_a_tagged_result_lists_labels_by_scene_and_tags_by_shot(written):
    film = shots_at([60]).with_scenes([])
    shots = film.shots[0], replace(film.shots[1], tags=("ibex",), labels=("animal",))
    lines = written(replace(film, shots=shots), "table").read_text().splitlines()
    assert lines[2].endswith("Scene 1  animal") and lines[-1].endswith("animal  ibex")


def test_the_table_has_a_line_a_row_and_no_terminal_controls(capsys):
    save(scenes_at([60], ["\x1b[2Jone", "two\nlines"], scores=(0.91,)), "table:-")
    save(shots_at([60]), "table:-")
    assert capsys.readouterr().out.splitlines() == [
        "film.mkv: 0:12, 2 scenes, 2 shots",
        "Scene         Start           End  Length  Shots  Score  Title",
        "    1  00:00:00.000  00:00:02.400   2.4 s      1         [2Jone",
        "    2  00:00:02.400  00:00:12.000   9.6 s      1   0.91  two lines",
        "film.mkv: 0:12, 2 shots",
        "Shot         Start           End  Length  Frame  Transition",
        "   1  00:00:00.000  00:00:02.400   2.4 s      0",
        "   2  00:00:02.400  00:00:12.000   9.6 s     60  cut",
    ]
