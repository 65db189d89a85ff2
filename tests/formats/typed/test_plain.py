"""Lists as people write them: each is read as it was meant, or refused with its line."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenecol.errors import FormatError
from scenecol.formats.reading import read_transitions
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.values import Transition
from tests.formats.samples import shots_at
from tests.formats.typed.samples import CHAPTERS, lines, read

PLAIN = "0:00 Opening\n1:00 Harbour\n2:00 Storm\n"
TURNED = "Opening 0:00\nHarbour 1:00\nStorm 2:00\n"
NUMBERS = "0 Opening\n60 Harbour\n120 Storm\n"


LINE_STYLES = [
    "{m}:00{t}", "{m}:00-{t}", "{m}:00 \u2013 {t}", "{m}:00 | {t}", "{m}:00: {t}",
    "{m}:00 → {t}", "{m}:00 => {t}", "{m}:00\t{t}", "{m}:00,{t}", "{m}:00;{t};;",
    '"{m}:00","{t}"', "{m}:00. {t}", "▶ ({m}:00) {t}", "⏱️ {m}:00 {t}", "⌨️ (0:0{m}:00) {t}",
    "{n}\ufe0f\u20e3 {m}:00 {t}", "• {m}:00 • {t}", "-{m}:00 {t}", "> {m}:00 {t}",
    "+ [{m}:00] - {t}", "【{m}:00】{t}", "\u200e{m}:00\u00a0{t}", "{m}\uff1a00\u3000{t}",
    "<{m}:00> {t}", "@{m}:00 {t}", "- [x] {m}:00 {t}", "- **{m}:00** {t}", "**{m}:00 {t}**",
    "* `{m}:00` {t}", "## {m}:00 {t}", "- [{m}:00](https://example.com/v?t={m}m0s) {t}",
    "| {m}:00 | {t} |", "**[{m}:00]** {t}", "{n}) {m}:00 {t}", "0{n} - {m}:00 - {t}",
    "#{n} {m}:00 {t}", "[{n}] {m}:00 {t}", "1.{n} {m}:00 {t}", "Chapter {n}: {m}:00 {t}",
    "{n},{m}:00,{t}", "{n}\t0{m}:00\t{t}", "{t} {m}:00", "{t}: {m}:00", "{t} - 0:{m}:0",
    "{t} [{m}:00]", "{t} @ {m}:00", "{t},{m}:00", "{t} ........ {m}:00", "{n}. {t} ({m}:00)",
    "0{n} {t} {m}:00", "{n} - {t} - {m}:00", "♪ {t} | {m}:00",
    "{t} {m}:00 https://example.com/1", '"{t}","{m}:00"', "{n};{t};{m}:00",
    "{m}:00 - {e}:00 {t}", "{m}:00\u2013{e}:00: {t}", "({m}:00 to {e}:00) {t}",
    "{m}:00 ~ {m}:59 {t}", "[{m}:00] - [{e}:00] {t}", "{m}:00,{e}:00,{t}",
    "{m}:00 {e}:00 1:00 {t}", "{m}:00,60,{t}", "{t} {m}:00-{e}:00", "{t} ({m}:00 - {e}:00)",
    "{t} {m}:00 {e}:00", "{t} {m}:00 (1:00)", "{t} - {m}:00 - {e}:00", "{t}\t{m}:00\t{e}:00",
    "{m}:00 (1:00) {t}", "{m}:00\n{t}", "{t}\n{m}:00\n", "{m}:00 {t}\n   What happens in it.",
    "{m}:00 {t}\n-----", "00:0{m}:00.000 {t}", "00:0{m}:00,000 {t}", "00:0{m}:00:00 {t}",
    "01:0{m}:00:00 {t}", "00:0{m}:00.000        : en:{t}", "{s}.000000\t{s}.000000\t{t}",
    "{s},000000\t{f},000000\t{t}", "{m}m {t}", "{m} min {t}", "{m}m 0s {t}", "0h{m}m00s {t}",
    "{m} min 0 sec - {t}", "{t} {s}s", "{s} {t}", "{s}.0,{t}", "{t},{s}", "{t} {s}",
    "{t};{s};{f}", "{t},{s},{f}", "{n},{s},{t}", "{n}. {s} {t}", "{n};{t};{s}",
    "{n},{s},{f},{t}", "{s},{f},60,{t}", "- {s}: {t}", "{s},{f} {t}",
    "{m}:00) {t}", "{m}:00 ► {t}", "{m}:00 / {t}", "{s}.0\t{s}.0\t{t}\n\\\t100.0\t2000.0",
]  # fmt: skip


@pytest.mark.parametrize("style", LINE_STYLES)
def test_styles_of_line(style, path):
    assert read(path, lines(style)) == CHAPTERS


@pytest.mark.parametrize(
    "text",
    [
        "Opening (0:00)\n(1:00) Harbour\n(2:00) Storm\n",
        "0:00 Opening\n1:00 Harbour\nStorm (2:00)\n",
        "0:00 Opening\nHarbour - 1:00\n2:00 Storm\n",
        "Opening 0:00\n1:00 Harbour\nStorm 2:00\n",
        "Opening - 0:0:0\nHarbour - 0:1:0\nStorm - 0:02:00\n",
        "1. [00:00] Opening\n2. [01:00] Harbour\n4. [02:00] Storm\n",
        "1,0,Opening\n2,60,Harbour\n4,120,Storm\n",
        "0,60.0,Opening\n60.0,120.0,Harbour\n120.0,,Storm\n",
        '"0","60","Opening"\n"60","120","Harbour"\n"120","","Storm"\n',
        "\x1b[1m0:00\x1b[0m Opening\n1:00 Harbour\n2:00 Storm\n",
        "0:00 - 1:00 Opening\n1:00 - 2:00 Harbour\n2:00 - Storm\n",
        "0:00 Opening\n1:00 - 1:30 Harbour\n2:00 Storm\n",
        "0 Opening\n1:00 Harbour\n2m Storm\n",
        "0:00 Opening\n\nPart 2\n1:00 Harbour\n# 1:30 Left out\n\n2:00 Storm\n",
        f"```text\n{PLAIN}```\n",
        f"The End\n{PLAIN}",
        f"{PLAIN}Total (1:09:00)\n",
        "0 Opening\n1:00 Harbour\n2:00 Storm\n",
        "0:00;Opening\n1:00;Harbour\n120;Storm\n",
    ],
)
def test_lines_that_differ_from_each_other(text, path):
    assert read(path, text) == CHAPTERS


PROSE = [
    "Thanks for watching!",
    "10 things we learned at sea",
    "© 2024 Harbour Films",
    "Watch part 2: https://example.com/watch?v=a1&t=1m30s",
    "Recorded 2024-05-01 10:30, in 16:9 and 4K",
    "New films each Monday at 8:00 pm",
    "Running time: 1:10:00",
    "#sailing #2024",
    "$4.50 a month",
    "80s songs, and a 5m boat",
    "Time, tide and weather",
]


@pytest.mark.parametrize("prose", PROSE)
def test_prose_around_a_list_is_passed_over(prose, path):
    assert read(path, f"{prose}\n{PLAIN}\n{prose}\n") == CHAPTERS


@pytest.mark.parametrize("text", [TURNED, NUMBERS])
def test_prose_around_other_lists_is_passed_over(text, path):
    assert read(path, f"Episode 12\n{text}\nThanks to all 300 of you!\nSee part 2\n") == CHAPTERS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Opening 0:00\nVerse 3:16 5:00", [(0, "Opening"), (300, "Verse 3:16")]),
        ("Opening - 0:00\nVerse 3:16 - 5:00", [(0, "Opening"), (300, "Verse 3:16")]),
        ("Opening 0:00\n3:10 to Yuma 5:00", [(0, "Opening"), (300, "3:10 to Yuma")]),
        ("0:00 Opening\n1:00 3:10 to Yuma", [(0, "Opening"), (60, "3:10 to Yuma")]),
        ("0:00 - Opening\n1:00 - 3:10 to Yuma", [(0, "Opening"), (60, "3:10 to Yuma")]),
        ("0:00 Verse 3:16\n5:00 Verse 4:1", [(0, "Verse 3:16"), (300, "Verse 4:1")]),
        ("0 Opening\n60 Verse 3:16", [(0, "Opening"), (60, "Verse 3:16")]),
        ("0:00,1917\n1:00,12 Angry Men\n2:00,Up", [(0, "1917"), (60, "12 Angry Men"), (120, "Up")]),
        ("Opening 0:00\n🎉 Party 1:00", [(0, "Opening"), (60, "🎉 Party")]),
        ("🔹 Opening 0:00\n🔹 Party 1:00", [(0, "Opening"), (60, "Party")]),
        ("3:10 to Yuma,0\nHarbour,60", [(0, "3:10 to Yuma"), (60, "Harbour")]),
        ("- 0:00,Up\n- 1:00,12 Angry Men", [(0, "Up"), (60, "12 Angry Men")]),
        ("1:00 One (3:00)\n4:00 Two (5:00)", [(60, "One (3:00)"), (240, "Two (5:00)")]),
        ("1917 0:00\n2001 1:00", [(0, "1917"), (60, "2001")]),
        ("Scene 1 0:00\nScene 2 1:00", [(0, "Scene 1"), (60, "Scene 2")]),
        ("Scene 1,0\nScene 2,60", [(0, "Scene 1"), (60, "Scene 2")]),
        ("0 Scene 1\n60 Scene 2", [(0, "Scene 1"), (60, "Scene 2")]),
        ("0:00 Am Hafen\n1:00 am Strand", [(0, "Am Hafen"), (60, "am Strand")]),
        ("0:00 ...and then\n1:00 (Live)", [(0, "...and then"), (60, "(Live)")]),
        ("¿Qué? 0:00\n(Live) 1:00", [(0, "¿Qué?"), (60, "(Live)")]),
        ("0m Opening\n12m 30s Harbour", [(0, "Opening"), (750, "Harbour")]),
        ("0m 80s hits\n1h05 Harbour", [(0, "80s hits"), (3900, "Harbour")]),
        ("开场0:00\n港口1:00", [(0, "开场"), (60, "港口")]),
        ("1. 0:00\n2. 1:00", [(0, ""), (60, "")]),
        ("[60, 120]", [(60, ""), (120, "")]),
        ("0.0\t5.0\t1\n60.0\t65.0\t2", [(0, "1"), (60, "2")]),
        (
            "3:10 to Yuma 0:00\n4:50 from Paddington 9:00",
            [(0, "3:10 to Yuma"), (540, "4:50 from Paddington")],
        ),
        ("0,60.5,Up\n60.5,,12 Angry Men", [(0, "Up"), (60.5, "12 Angry Men")]),
        ("0,04\n1,50", [(0.04, ""), (1.5, "")]),
        ("0,9\n1,5", [(0.9, ""), (1.5, "")]),
        ("seconds\n1 One\n2 Two", [(1, "One"), (2, "Two")]),
        ("start\nOne 30:00\nTwo 40:00", [(1800, "One"), (2400, "Two")]),
    ],
)
def test_times_and_numbers_in_titles_stay_there(text, expected, path):
    assert read(path, text) == expected


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"The best part is at 1:30, I think.\n\n{PLAIN}", 1),
        (f"{PLAIN}\nThe best part is at 3:20", 5),
        (f"{PLAIN}The best part is at 3:20", 4),
        (f"{TURNED}\nThe best part is at 3:20", 5),
        (f"{TURNED}Total 69:59", 4),
        (f"{NUMBERS}\n2024 Harbour Films", 5),
        (f"{PLAIN}3.30 Calm", 4),
        (f"{PLAIN}\n3;30 Calm", 5),
        (f"{PLAIN}3:3O Calm", 4),
        (f"{PLAIN}l0:30 Calm", 4),
        (f"{PLAIN}200 Calm", 4),
        (f"{PLAIN}\n200", 5),
        (f"{PLAIN}Calm 3m 30s", 4),
        (f"{TURNED}Calm 200", 4),
        (f"{NUMBERS}Calm at 200", 4),
        ("Opening at 0:30 or so\n1:00 Harbour", 1),
        ("Opening 0\n60 Harbour\n120 Storm", 1),
        ("0:00 Opening, 1:00 Harbour\n2:00 Storm", 1),
        ("0:00 Opening 1:00 Harbour", 1),
        ("Opening 0:00, Harbour 1:00", 1),
        ("Verse 1:10 2:00\nVerse 3:16 5:00", 1),
        ("Opening 0:00\nHarbour 1:00 (4:00)", 2),
        ("1. Opening\n2. Harbour", 1),
        ("1 Opening\n2 Harbour\n3 Storm", 1),
        ("Opening,1\nHarbour,2\nStorm,3", 1),
        ("Opening 10:00\nHarbour 20:00\nStorm 40:00", 1),
        ("0.00 Opening\n1.30 Harbour\n12.45 Storm", 3),
        ("Min Sec Title\n0 0 Opening\n1 30 Harbour", 1),
        ("0\n1.500\n2.400", 3),
        ("5,Opening\n6,Harbour\n7,Storm", 1),
        ("- title: Opening\n  start: 0:00\n- title: Harbour\n  start: 1:00", 2),
        (f"{PLAIN}10:00 PM", 4),
        ("3:10 to Yuma 5:00", 1),
        ("Perc;Cím\n0;Opening\n5;Harbour", 1),
        ("12:00:00 AM,Opening\n12:01:00 AM,Harbour", 1),
        ("0'00 Opening\n1'30 Harbour", 1),
        ("0:00 Opening\n1;00 Harbour\n2:00 Storm", 2),
        ("0:00 Opening\n1,00 Harbour\n2:00 Storm", 2),
        ("0 min Opening\n1 min 30 Harbour", 2),
        ("1:00 Opening\n2:30 Harbour\n66:30 Storm", 1),
        ("0.00 Opening\n1.00 Harbour\n2.00 Storm", 3),
        ("0000 Opening\n0100 Harbour\n0230 Storm", 3),
        ("0:00 Opening\n1:00 Harbour 2:00 Storm\n3:00 Calm", 2),
        ("0:00 Opening\n1 h 05 Harbour", 2),
        ("0m Opening\n1m:30s Harbour", 2),
        ("0,00 Opening\n1,30 Harbour", 2),
        ("0.00 Opening\n1.30 Harbour\n2.00 Storm", 3),
        ("John 3:16 - 5:00", 1),
        ("Opening\nDuration: 1:00\nHarbour\nDuration: 2:00\nStorm\nDuration: 67:00", 2),
        (f"My film (1:00:00)\n{PLAIN}", 1),
        ("0:00 Opening\nHarbour https://example.com/v?t=60\n2:00 Storm", 2),
        ("60 140 230\n300 400 500", 1),
        ("End  Start\n1:00  0:00\n2:00  1:00", 1),
        ("0:00\nOpening\nand more\n1:00", 2),
        ("Chapters\n0:00\nOpening\n1:00\nHarbour", 3),
    ],
)
def test_a_line_that_cannot_be_used_is_named(text, line, path):
    with pytest.raises(FormatError, match=f"list.txt: line {line}: "):
        read(path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
@pytest.mark.parametrize("header", ["", "Début;Titre\r\n"])
def test_notepad_s_and_excel_s_encodings(header, encoding, path):
    text = f"{header}0:00;Café\r\n1:00;Départ pour la côte\r\n"
    assert read(path, text, encoding) == [(0, "Café"), (60, "Départ pour la côte")]


@pytest.mark.parametrize(
    "text",
    [
        "60\n140",
        "2.4\t2.4\tB\n5.6\t5.6\tC",
        "1 0 59\n2 60 139\n3 140 299",
        "0 59 10 30 50\n60 139 70 100 130\n140 299 150 200 250",
        "Title,Length (frames)\nA,60\nB,80\nC,160",
        "start,start_frame\n0,0\n2.4,120\n5.6,280",  # made on a copy at 50 fps
    ],
)
def test_shot_lists(text, path):
    path.write_text(text)
    assert read_transitions(path, FrameClock.of(shots_at())) == [
        Transition.cut(60),
        Transition.cut(140),
    ]


TITLES = ["Opening", "The storm", "Part 2", "12 Angry Men", "Verse 3:16", "Café, late", "80s", "港"]
NOISE = '0:.,;-\n\t "#([|hms٣²'
SPELLINGS = [
    lambda s: f"{s // 60}:{s % 60:02}",
    lambda s: f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}.000",
    lambda s: f"{s // 3600}:{s // 60 % 60}:{s % 60}",
    lambda s: f"{s // 60}m {s % 60}s",
    lambda s: f"{s}.0",
    lambda s: f"{s}",
]


@st.composite
def typed_lists(draw):
    starts = [0, *sorted(draw(st.sets(st.integers(5, 4100), min_size=1, max_size=5)))]
    chapters = [(start, draw(st.sampled_from(TITLES))) for start in starts]
    spell = draw(st.sampled_from(SPELLINGS))
    bullet = draw(st.sampled_from(["", "- ", "▶ ", "{n}. ", "{n}) "]))
    time = draw(st.sampled_from(["{s}", "({s})", "[{s}]", "{s} - {e}"]))
    separator = draw(st.sampled_from([" ", " - ", "\t", " | ", ";"]))
    style = bullet + separator.join(draw(st.permutations([time, "{t}"])))
    rows = [
        style.format(n=number, s=spell(start), e=spell(end), t=title)
        for number, ((start, title), end) in enumerate(
            zip(chapters, [*starts[1:], 4200], strict=True), 1
        )
    ]
    above, below = (draw(st.lists(st.sampled_from(PROSE), max_size=2)) for _ in range(2))
    return "\n".join([*above, *rows, "", *below]), chapters


@settings(max_examples=400, derandomize=True)
@given(case=typed_lists())
def test_a_list_in_any_style_is_read_rightly_or_refused(case, path):
    text, chapters = case
    with suppress(FormatError):
        assert read(path, text) == chapters


@settings(max_examples=200, derandomize=True)
@given(case=typed_lists(), share=st.floats(0, 1), noise=st.text(NOISE, max_size=5))
def test_damaged_lists_raise_only_our_errors(case, share, noise, path):
    at = int(share * len(case[0]))
    try:
        starts = [start for start, _ in read(path, case[0][:at] + noise + case[0][at + 1 :])]
    except FormatError as error:
        assert "misshapen" not in str(error)
    else:
        assert starts == sorted(set(starts))
