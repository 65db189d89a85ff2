import os
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenecol.errors import FormatError
from scenecol.formats import sniffing
from scenecol.formats.outputs import save
from scenecol.formats.reading import read_transitions
from scenecol.support.text import one_line
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.values import Transition
from tests.formats.samples import (
    AWKWARD_TITLES,
    FILM_RATE,
    NTSC_RATE,
    read_marks,
    scenes_at,
    shots_at,
)

TITLED = ["json", "xml", "txt", "ffmeta", "vtt", "podcast", "csv", "edl", "otio", "fcpxml"]
TITLED += ["premiere"]
FORMATS = [*TITLED, "scenedetect", "qp", "vmap", "youtube"]
CLOCK = FrameClock.of(shots_at())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("lists") / "list.txt"


def typed(path, text):
    path.write_bytes(text.encode())
    return path


@st.composite
def segmentations(draw):
    cuts = sorted(draw(st.sets(st.integers(1, 199_999), min_size=1, max_size=6)))
    title = st.sampled_from(AWKWARD_TITLES) | st.text(min_size=1).map(lambda text: f"{text}.")
    rate = draw(st.sampled_from([FILM_RATE, 25, NTSC_RATE, 2 * NTSC_RATE]))
    return scenes_at(
        cuts,
        draw(st.lists(title, min_size=len(cuts) + 1, max_size=len(cuts) + 1)),
        frames=200_000,
        rate=rate,
        timecode=draw(st.sampled_from([None, "01:00:00:00", "09:59:30;00", "23:30:00:00"])),
        source=draw(st.sampled_from(AWKWARD_TITLES)).replace("/", "") + ".mkv",
    )


@pytest.mark.parametrize("format", FORMATS[:-1])
@settings(max_examples=25)
@given(result=segmentations())
def test_every_format_round_trips(format, result, path):
    save(result, f"{format}:{path}", force=True)
    marks = read_marks(path, FrameClock.of(result))
    shots = result.shots[format == "vmap" :]
    assert [mark.frame for mark in marks] == [shot.start_frame for shot in shots]
    assert [mark.seconds for mark in marks] == pytest.approx([s.start for s in shots], abs=0.00051)
    if format in TITLED:
        assert [one_line(m.title) for m in marks] == [one_line(s.title) for s in result.scenes]


def test_youtube_round_trips_to_the_second(path):
    titles = [title for title in AWKWARD_TITLES if not set(title) & set("<>\n")] + ["2001", "1:30"]
    result = scenes_at([300 * n for n in range(1, len(titles))], titles, frames=9000)
    save(result, f"youtube:{path}", force=True)
    marks = read_marks(path, FrameClock.of(result))
    assert marks == [(12 * n, 300 * n, title) for n, title in enumerate(titles)]


@pytest.mark.parametrize("format", FORMATS)
@given(
    changes=st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 12),
            st.binary(max_size=3)
            | st.sampled_from(
                [
                    b"9" * 5000,
                    b"-",
                    b"NaN",
                    b"1e999",
                    b"null",
                    b"[]",
                    b'"',
                    b"\n",
                    b"/0",
                    b"\\ud800",
                    "²".encode(),
                ]
            ),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_mutated_files_raise_only_our_errors(format, changes, path):
    result = scenes_at([600, 1400], frames=3000, scores=(0.9, 0.8))
    save(result, f"{format}:{path}", force=True)
    data = path.read_bytes()
    for share, length, insert in changes:
        at = int(share * len(data))
        data = data[:at] + insert + data[at + length :]
    path.write_bytes(data)
    with suppress(FormatError):
        starts = [mark.seconds for mark in read_marks(path, FrameClock.of(result))]
        assert starts == sorted(set(starts)) and all(0 <= start < 121 for start in starts)
    with suppress(FormatError):
        assert all(
            t.start_frame <= t.end_frame for t in read_transitions(path, FrameClock.of(result))
        )


@pytest.mark.parametrize(
    "dress",
    [
        str,
        str.upper,
        lambda t: "\ufeff" + t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
        lambda t: "My film, reel two\n\n" + t.replace("\n", "\n\n"),
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        "2.4\n5.6\n9.2\n",
        "2,4\n5,6\n9,2\n",
        "2.4, 5.6, 9.2",
        "2.4s\n5.6s\n9.2s\n12s",
        "60\n140\n230\n",
        "2.400000000000000000e+00\n5.6e+00\n9.2e+00\n",
        "0\uff1a02.4 B\n0\uff1a\uff10\uff15\uff0e6 C\n0\uff1a09.2 D\n",
        "0,2.4\n2.4,5.6\n5.6,9.2\n9.2,12\n",
        "Scene Number,Start Frame,End Frame\n1,1,60\n2,61.0,140\n3,1.41e+02,230\n4,231,300\n",
        "frame\n60\n140\n230\n",
        "0 59\n60 139\n140 229\n230 299\n",
        "0,59\n60,139\n140,229\n230,299\n",
        "1,60\n2,140\n3,230\n",
        "00:00:02:10\n00:00:05:15\n00:00:09:05\n",
        "0:00 A\n0:02.4 - B\n[0:05,6] C\n- 00:00:09.200: D\n# the end",
        "1. 0:00 A\n2. 0:02.4 B\n3. 0:05.6 C\n4. 0:09.2 D\n",
        "A 0:00\nB (0:02.4)\nC - 0:05.6\nD, 0:09.2\n",
        "A;0\nB;2,4\nC;5,6\nD;9,2\n",
        "0:00 - 0:02.4 A\n0:02.4-0:05.6 B\n0:05.6 - 0:09.2 C\n0:09.2 - 0:12 D\n",
        "2,4\t2,4\tB\n5,6\t5,6\tC\n9,2\t9,2\tD\n",
        '0,A\n"2,4",B\n"5,6",C\n"9,2",D\n',
        "Title;Start (s);End (s)\nA;0;2,4\nB;2,4;5,6\n;;\nC;5,6;9,2\nD;9,2;12\n",
        "sep=,\nscene,start_frame,name\n1,0,A\n2,60,B\n3,140,C\n4,230,D\n",
        "Timecode\tNote\n00:00:02:10\tB\n00:00:05:15\tC\n00:00:09:05\tD\n",
        "start_ms|title\n2400|B\n5600|C\n9200|D\n",
        "chapter01=0:00\nchapter01name=A\nchapter02=0:02,4\nchapter03=5.6\nchapter04=0:09.2\n",
    ],
)
def test_typed_lists_agree(text, dress, path):
    marks = [mark for mark in read_marks(typed(path, dress(text)), CLOCK) if mark.frame]
    assert [mark[:2] for mark in marks] == [(2.4, 60), (5.6, 140), (9.2, 230)]
    assert [mark.title for mark in marks] == (list("BCD") if "B" in text else [""] * 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0:00 A\n0:09 B\n0:05 C", "line 3: 0:05 is not later"),
        ("0:05 A\n0:05 B", "line 2: 0:05 is not later"),
        ("start,end\n0,6.0\n5.0,12", "line 3: starts at 5.0, before the one above"),
        ("start,end\n5.0,2", "line 2: ends at 2, before"),
        ("0:00 A\n1:00 B", "line 2: 1:00 is past the film's end"),
        ("frames\n0\n400", "line 3: 400 is past the film's end"),
        ("-1.5\n3.0", "line 1: '-1.5' is not a time"),
        ("1.5\nnan\n3.0", "line 2: 'nan' gives no time"),
        ("time\nabout 2.4\n5.6", "line 2: 'about 2.4' gives no time"),
        ("2.4\n#REF!\n5.6", "line 2: '#REF!' gives no time"),
        ("0:0x A\n0:05 B", "line 1: '0:0x A' gives no time"),
        ("2,4\n5,6", "line 1: 2,4 may be one time or two columns"),
        ("2\n5\n90", "line 3: 90 is past the film's end if the list counts seconds"),
        ("frame\n1.000", "line 2: '1.000' is no frame number"),
        ("start,title\n2,4,B", "line 2: has more cells than the header"),
        ("00:00:02:29", "line 1: '00:00:02:29' is no timecode at 25 fps"),
        ("<Chapters>\n<EditionEntry>\n</Chapters>", "line 3: the XML is broken"),
        ("<playlist/>", "<playlist> holds no chapters"),
        ('{"chapters": [', "is not valid JSON"),
        ("", "lists no chapter"),
        ('{"format": "scenecol.segmentation", "version": 99}', "has format version 99"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(text, message, path):
    with pytest.raises(FormatError) as error:
        read_marks(typed(path, text), CLOCK)
    assert str(error.value).startswith(f"{path}: {message}")


def test_guesses_and_contradictions_are_reported(path, caplog):
    assert [mark.frame for mark in read_marks(typed(path, "2\n5"), CLOCK)] == [50, 125]
    assert "read as seconds" in caplog.text
    assert read_marks(typed(path, "start,start_frame\n3.0,60"), CLOCK)[0].frame == 75
    assert "line 2: the time and the frame differ" in caplog.text
    assert read_marks(typed(path, "0:00 - 0:14 A"), CLOCK) == [(0, 0, "A")]
    assert "line 1: 0:14 is past the film's end" in caplog.text


def test_timecode_counts_from_the_sources_own_start(path):
    clock = FrameClock.of(shots_at(timecode="01:00:00:00"))
    assert read_marks(typed(path, "01:00:02:10"), clock)[0].frame == 60
    with pytest.raises(FormatError, match="before the film's first frame, 01:00:00:00"):
        read_marks(typed(path, "00:00:02:10"), clock)


def test_the_result_of_another_film_is_refused(path):
    save(scenes_at(frames=900), f"json:{path}", force=True)
    with pytest.raises(FormatError, match=r"describes a film of 00:00:36\.000"):
        read_marks(path, CLOCK)


def atom(seconds, title, extra=""):
    return (
        f"<ChapterAtom><ChapterTimeStart>00:00:0{seconds}</ChapterTimeStart>{extra}"
        f"<ChapterDisplay><ChapterString>{title}</ChapterString></ChapterDisplay></ChapterAtom>"
    )


def test_matroska_xml_gives_what_a_player_lists(path):
    default = (
        atom(0, "A", atom(1, "nested"))
        + atom(2, "B", "<ChapterFlagHidden>1</ChapterFlagHidden>")
        + atom(4, "C")
    )
    text = (
        '<?xml version="1.0"?><!DOCTYPE Chapters SYSTEM "matroskachapters.dtd"><Chapters>'
        f"<EditionEntry>{atom(0, 'other')}</EditionEntry>"
        f"<EditionEntry><EditionFlagDefault>1</EditionFlagDefault>{default}</EditionEntry></Chapters>"
    )
    assert read_marks(typed(path, text), CLOCK) == [(0, 0, "A"), (4, 100, "C")]


@pytest.mark.parametrize("value", ['"text"', 'SYSTEM "other.txt"'])
def test_xml_entities_are_not_expanded(value, path):
    body = f"<Chapters><EditionEntry>{atom(0, '&x;')}</EditionEntry></Chapters>"
    with pytest.raises(FormatError, match="line 1: XML entities are not expanded"):
        read_marks(typed(path, f"<!DOCTYPE Chapters [<!ENTITY x {value}>]>{body}"), CLOCK)


@pytest.mark.parametrize(
    ("header", "row", "count", "message"),
    [
        ("", "1 I\n", 100_001, "over 100,000 entries"),
        ("", "0:00 A\n", 102_000, "over 100,000 entries"),
        ("start,title\n", "0,A\n", 102_000, "over 100,000 entries"),
        ("start,title\n0,A\n", ",", 5_000_001, "over 5,000,000 cells"),
        ("", "[", 2_000_001, "over 2,000,000 lines and brackets"),
    ],
)
def test_lists_past_the_limits_are_refused(header, row, count, message, path):
    with pytest.raises(FormatError, match=message):
        read_marks(typed(path, header + row * count), CLOCK)


def test_a_file_that_is_too_large_is_refused(path):
    os.truncate(typed(path, ""), sniffing.MAX_LIST_BYTES + 1)
    with pytest.raises(FormatError, match="MiB, the limit"):
        read_marks(path, CLOCK)


@pytest.mark.parametrize("format", ["json", "csv", "scenedetect", "qp"])
def test_our_shot_lists_read_back(format, path):
    save(shots_at(), f"{format}:{path}", force=True)
    assert read_transitions(path, CLOCK) == shots_at().transitions


@pytest.mark.parametrize("delimiter", [" ", "\t", ";", ",", ", "])
def test_a_gap_in_a_transnet_list_is_a_gradual_transition(delimiter, path):
    text = "0 95\n96 143\n156 299\n".replace(" ", delimiter)
    found = read_transitions(typed(path, text), CLOCK)
    assert found == [Transition.cut(96), Transition("dissolve", 144, 156)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 95\n96 150\n150 299", "line 3: starts at 150"),
        ("0 95\n96 999", "line 2: 999 is past"),
        ("frames\n60\n301", "line 3: 301 is past"),
    ],
)
def test_faulty_shot_lists_are_refused(text, message, path):
    with pytest.raises(FormatError, match=message):
        read_transitions(typed(path, text), CLOCK)


def test_a_shot_list_in_seconds_is_put_on_the_frames_of_the_film(path):
    found = read_transitions(typed(path, "2.4\n5.6"), CLOCK)
    assert found == [Transition.cut(60), Transition.cut(140)]
