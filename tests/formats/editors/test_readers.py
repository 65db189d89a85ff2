"""Timelines as editors export them, read against a film of three minutes at 25 fps."""

from pathlib import Path

import opentimelineio as otio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentimelineio import schema

from scenecol.errors import FormatError
from scenecol.formats.outputs import save
from scenecol.formats.reading import read_transitions
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.values import SoundTrack, Transition
from tests.formats.samples import FILM_RATE, NTSC_RATE, read_marks, scenes_at, shots_at

CLOCK = FrameClock.of(shots_at((), frames=4500))
CHAPTERS = [(0, "Opening"), (60, "Harbour"), (120, "Storm")]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("markers") / "list"


@pytest.fixture
def read(path):
    def read(text, clock=CLOCK):
        path.write_text(text, "utf-8")
        return [(mark.seconds, mark.title) for mark in read_marks(path, clock)]

    return read


@pytest.mark.parametrize("format", ["edl", "otio", "fcpxml", "premiere"])
@settings(max_examples=15)
@given(
    cuts=st.sets(st.integers(1, 99_999), min_size=1, max_size=5).map(sorted),
    rate=st.sampled_from([FILM_RATE, 12.5, 25, NTSC_RATE, 2 * NTSC_RATE, 120]),
    timecode=st.sampled_from([None, "01:00:00:00", "09:59:30;00", "23:50:00:00"]),
    channels=st.lists(st.integers(1, 6), max_size=2),
)
def test_our_timelines_give_each_scene_once(format, cuts, rate, timecode, channels, path):
    sound = tuple(SoundTrack(count, 48_000) for count in channels)
    result = scenes_at(cuts, frames=100_000, rate=rate, timecode=timecode, sound=sound)
    save(result, f"{format}:{path}", force=True)
    marks = read_marks(path, FrameClock.of(result))
    assert [mark.frame for mark in marks] == [0, *cuts]
    assert [mark.title for mark in marks] == [scene.title for scene in result.scenes]
    assert read_transitions(path, FrameClock.of(result)) == result.transitions


@pytest.mark.parametrize("format", ["edl", "otio", "fcpxml"])
def test_timelines_that_version_1_wrote_are_read(format, read):
    text = (Path(__file__).parents[2] / f"fixtures/timelines-v1/film.{format}").read_text()
    assert read(text, FrameClock.of(shots_at((), frames=4500, timecode="10:00:00:00"))) == CHAPTERS


def resolve_markers(hour, notes):
    text = "TITLE: Timeline 1\nFCM: NON-DROP FRAME\n\n"
    for minute, note in enumerate(notes):
        span = f"{hour}:0{minute}:00:00 {hour}:0{minute}:00:01"
        text += f"00{minute + 1}  001      V     C        {span} {span}  \n{note}\n\n"
    return text


@pytest.mark.parametrize("hour", ["00", "01"])
@pytest.mark.parametrize("timecode", [None, "14:22:10:05"])
def test_resolves_markers(hour, timecode, read):
    notes = [
        " |C:ResolveColorBlue |M:Opening |D:1",
        "2 lines\n3 takes: FCM: DROP |C:ResolveColorRed |M:Harbour |D:250",
        "Storm |C:ResolveColorMint |M: |D:1",
    ]
    clock = FrameClock.of(shots_at((), frames=4500, timecode=timecode))
    assert read(resolve_markers(hour, notes), clock) == CHAPTERS


def event(number, reel, tracks, source_minute, record_minute, *notes):
    times = [f"00:0{source_minute + step}:00:00" for step in (0, 1)]
    times += [f"01:0{record_minute + step}:00:00" for step in (0, 1)]
    return "\n".join([f"00{number}  {reel} {tracks} C {' '.join(times)}", *notes, ""])


def test_an_edl_of_many_sources_describes_its_render(read, path):
    text = "".join(event(n + 1, f"CAM{n}", t, 5, n) for n in range(3) for t in ("V", "AA"))
    assert read(text) == [(0, ""), (60, ""), (120, "")]
    assert read(f"{text}* LOC: 01:01:30:00 RED     Gull\n") == [(90, "Gull")]
    assert read_transitions(path, CLOCK) == [Transition.cut(1500), Transition.cut(3000)]


def test_an_edl_of_a_part_of_the_film_gives_places_in_the_film(read):
    assert read(event(1, "AX", "V", 2, 0, "* COMMENT: Storm")) == [(120, "Storm")]
    assert read(event(1, "AX", "B", 2, 0, "* LOC: 01:00:10:00 RED Gull")) == [(130, "Gull")]


def test_an_edl_that_starts_after_its_timeline_keeps_the_gap(read):
    text = event(1, "A", "V", 5, 1) + event(2, "A", "AA", 5, 1, "* COMMENT: Harbour")
    assert read(text + event(3, "B", "V", 0, 2, "* COMMENT: Storm")) == CHAPTERS[1:]


def fcpxml(spine, resources='<asset id="a" start="0s" duration="900s"/>', start="0s"):
    return (
        f'<fcpxml version="1.11"><resources><format id="f" frameDuration="1/25s"/>{resources}'
        f'</resources><library><event><project><sequence format="f" tcStart="{start}">\n'
        f"<spine>{spine}</spine></sequence></project></event></library></fcpxml>"
    )


def marked(first=0, tag="chapter-marker", chapters=CHAPTERS):
    return "".join(f'<{tag} start="{(first + s) * 25}/25s" value="{t}"/>' for s, t in chapters)


@pytest.mark.parametrize("tag", ["marker", "chapter-marker"])
@pytest.mark.parametrize(
    "kind", ["asset-clip", "clip", "gap", "mc-clip", "sync-clip", "title", "video"]
)
def test_final_cuts_markers_in_a_trimmed_clip_of_any_kind(kind, tag, read):
    clip = f'<{kind} ref="a" offset="3600s" start="30s" duration="180s">{marked(30, tag)}</{kind}>'
    assert read(fcpxml(clip, start="3600s")) == CHAPTERS


def test_offsets_may_leave_out_the_starting_timecode(read):
    clip = clip_with(marked(), 'offset="0s" duration="180s"')
    assert read(fcpxml(clip, start="3600s")) == CHAPTERS


def test_final_cuts_markers_in_connected_and_compound_clips(read):
    opening, harbour, storm = ([chapter] for chapter in CHAPTERS)
    compound = (
        '<media id="m"><sequence tcStart="0s"><spine><gap offset="0s" start="3600s" '
        f'duration="500s">{marked(3600 - 50, chapters=storm)}</gap></spine></sequence></media>'
    )
    spine = (
        f'<gap offset="0s" start="3600s" duration="50s">{marked(3600, chapters=opening)}'
        '<spine lane="1" offset="3640s"><title offset="0s" duration="15s"/>'
        f'<title offset="15s" start="7s" duration="9s">{marked(12 - 60, chapters=harbour)}</title>'
        '</spine></gap><ref-clip ref="m" offset="50s" duration="130s"/>'
    )
    assert read(fcpxml(spine, compound)) == CHAPTERS


def test_a_timeline_that_was_cut_from_the_film_gives_places_in_the_film(read):
    film = '<asset id="a" start="3600s" duration="180s"/>'
    clip = clip_with(marked(3600, chapters=CHAPTERS[1:]), 'start="3650s" duration="100s"')
    assert read(fcpxml(clip, film)) == CHAPTERS[1:]


def test_markers_that_are_no_chapters_are_named_as_left_out(read, caplog):
    others = '<marker start="9s" value="Fix sound"/><chapter-marker start="500s" value="Outtake"/>'
    spine = f'<asset-clip ref="a" duration="180s">{marked()}{others}</asset-clip>'
    assert read(fcpxml(spine)) == CHAPTERS
    assert "'Fix sound' (line 2) is left out" in caplog.text
    assert "'Outtake' (line 2) is left out" in caplog.text


def test_a_plain_marker_is_left_out_though_a_chapter_has_its_line_and_title(read):
    clip = clip_with(f'{marked()}<marker start="9s" value="Storm"/>')
    assert read(fcpxml(clip)) == CHAPTERS


def test_a_bundle_with_a_clip_from_the_browser(tmp_path):
    (tmp_path / "film.fcpxmld").mkdir()
    (tmp_path / "film.fcpxmld/Info.fcpxml").write_text(
        '<fcpxml><resources><asset id="a" start="70s" duration="180s"/></resources>'
        f'<asset-clip ref="a">{marked(70, "marker")}</asset-clip></fcpxml>'
    )
    marks = read_marks(tmp_path / "film.fcpxmld", CLOCK)
    assert [(mark.seconds, mark.title) for mark in marks] == CHAPTERS


def xmeml(tracks, markers="", rate="<timebase>25</timebase>"):
    return (
        f'<xmeml version="4"><sequence id="s"><rate>{rate}</rate>\n<media>{tracks}</media>'
        f"<timecode><string>01:00:00:00</string></timecode>{markers}</sequence></xmeml>"
    )


def marker(frame, name="", comment=""):
    texts = f"<comment>{comment}</comment><name>{name}</name>"
    return f"<marker>{texts}<in>{frame}</in><out>-1</out></marker>"


def clipitem(start, end, first, inside=""):
    return f"<clipitem><start>{start}</start><end>{end}</end><in>{first}</in>{inside}</clipitem>"


def test_premieres_markers_count_frames_at_the_sequences_rate(read):
    markers = marker(6000, "Storm") + marker(0, "Opening") + marker(3000, comment="Harbour")
    assert read(xmeml("", markers, "<timebase>50</timebase>")) == CHAPTERS
    ntsc = xmeml("", marker(1800, "A"), "<timebase>30</timebase><ntsc>TRUE</ntsc>")
    assert read(ntsc, FrameClock.of(shots_at((), frames=4500, rate=NTSC_RATE))) == [(60.06, "A")]


def test_premieres_clip_markers_after_a_dissolve_are_read_once(read, path):
    dissolve = "<transitionitem><start>990</start><end>1010</end></transitionitem>"
    markers = marker(610, "Harbour") + marker(2110, "Storm")
    track = f"<track>{clipitem(0, -1, 0)}{dissolve}{clipitem(-1, 4500, 100, markers)}</track>"
    assert (
        read(xmeml(f"<video>{track}</video><audio>{track}</audio>", marker(0, "Opening")))
        == CHAPTERS
    )
    assert read_transitions(path, CLOCK) == [Transition.cut(1000)]


def span(start, length=0):
    return otio.opentime.TimeRange(
        *(otio.opentime.RationalTime(24 * s, 24) for s in (start, length))
    )


def test_otio_markers_on_the_timeline_a_track_and_a_nested_clip(read):
    clip = schema.Clip("a", schema.ExternalReference("a.mov", span(0, 900)), span(300, 200))
    clip.markers.append(schema.Marker("Storm", span(400)))
    nested = schema.Stack(children=[schema.Track(children=[clip])], source_range=span(10, 150))
    dissolve = schema.Transition(in_offset=span(1).start_time, out_offset=span(1).start_time)
    track = schema.Track(children=[schema.Gap(source_range=span(0, 30)), dissolve, nested])
    track.markers.append(schema.Marker("Harbour", span(60)))
    timeline = schema.Timeline("Edit", [track], span(3600).start_time)
    timeline.tracks.markers.append(schema.Marker("Opening", span(0)))
    assert clip.transformed_time(span(400).start_time, timeline.tracks).to_seconds() == 120
    assert read(otio.adapters.write_to_string(timeline)) == CHAPTERS
    assert read(schema.SerializableCollection(children=[timeline]).to_json_string()) == CHAPTERS


def test_a_marker_in_a_nested_otio_timeline_at_another_speed_is_refused(read):
    clip = schema.Clip("a", schema.ExternalReference("a.mov", span(0, 900)), span(0, 360))
    clip.markers.append(schema.Marker("Storm", span(120)))
    nested = schema.Stack(children=[schema.Track(children=[clip])], source_range=span(0, 180))
    nested.effects.append(schema.LinearTimeWarp(time_scalar=2))
    timeline = schema.Timeline("Edit", [schema.Track(children=[nested])])
    with pytest.raises(FormatError, match="this marker is in a clip whose speed is changed"):
        read(timeline.to_json_string())


def test_a_nested_premiere_sequence_at_another_speed_is_one_clip_and_takes_no_marker(read):
    def slowed(markers):
        clips = f"<video><track>{clipitem(0, 900, 0)}{clipitem(900, 2250, 0)}</track></video>"
        rate = "<rate><timebase>25</timebase></rate>"
        nested = f'<sequence id="n">{rate}<media>{clips}</media>{markers}</sequence>'
        return xmeml(f"<video><track>{clipitem(0, 4500, 0, nested + SPEED)}</track></video>")

    assert read(slowed("")) == [(0, "")]
    with pytest.raises(FormatError, match="this marker is in a clip whose speed is changed"):
        read(slowed(marker(1500, "Storm")))


def clip_with(inside, attributes='duration="180s"'):
    return f'<asset-clip ref="a" {attributes}>{inside}</asset-clip>'


FILM = '<asset id="a" duration="180s"/>'
LOOP = '<media id="a"><sequence><spine><ref-clip ref="a" duration="9s"/></spine></sequence></media>'
SPEED = (
    "<filter><effect><effectid>timeremap</effectid><parameter><parameterid>speed</parameterid>"
    "<value>50</value></parameter></effect></filter>"
)
DEEP = '{"OTIO_SCHEMA": "Stack.1", "children": [' * 200 + "]}" * 200
FAULTS = {
    "line 2: this marker is in a clip whose speed": fcpxml(clip_with(f"<timeMap/>{marked()}")),
    "line 2: this marker is in a clip whose": fcpxml(
        clip_with(f'<conform-rate srcFrameRate="24"/>{marked()}')
    ),
    "line 2: this marker is in a clip": xmeml(
        f"<video><track>{clipitem(0, 9, 0, marker(1) + SPEED)}</track></video>"
    ),
    "line 2: '1:00' is not a time": fcpxml(clip_with('<marker start="1:00" value="A"/>')),
    "line 2: this marker has no start": fcpxml(clip_with('<marker value="A"/>')),
    "line 2: this marker is not over a clip": fcpxml(
        clip_with("", 'duration="9s"') + f'<gap duration="9s">{marked()}</gap>', FILM
    ),
    "line 2: this clip was moved": fcpxml(
        clip_with("", 'start="80s" duration="100s"') + clip_with("", 'duration="80s"'), FILM
    ),
    "line 1: the timeline has over": fcpxml('<ref-clip ref="a" duration="9s"/>', LOOP),
    "line 2: <in> is 'soon'": xmeml("", marker("soon")),
    "line 2: .* is past the film's end": xmeml("", marker(9000)),
    "holds 2 timelines": f"<xmeml>{xmeml('', marker(0))[19:-8] * 2}</xmeml>",
    "line 7: is not followed by a marker": resolve_markers(
        "01", [" |C:ResolveColorRed |M:A |D:1", ""]
    ),
    "line 1: this clip was moved": "".join(event(n + 1, "AX", "V", 2 - n, n) for n in range(3)),
    "line 2: is no locator": event(1, "AX", "V", 0, 0, "* LOC: soon RED Gull"),
    "line 2: is no event": event(1, "AX", "V", 0, 0, "002  AX V C 00:01:00:00 00:02:00:00"),
    "line 3: is no event": event(1, "AX", "V", 0, 0, "", "002  AX V C 1500 3000 1500 3000"),
    "a field is missing or misshapen": DEEP,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_time_that_is_not_certain_is_named_in_an_error(message, read):
    with pytest.raises(FormatError, match=message):
        read(FAULTS[message])
