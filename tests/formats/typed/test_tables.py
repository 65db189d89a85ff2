"""Lists under a header: each is read as its names say, or refused with its line."""

import pytest

from scenecol.errors import FormatError
from tests.formats.typed.samples import CHAPTERS, lines, read


@pytest.mark.parametrize(
    ("header", "style"),
    [
        ("Start (min),Title", "{m},{t}"),
        ("Start,Title\nmin,", "{m},{t}"),
        ("start_minutes;name", "{m},0;{t}"),
        ("Title,Start [ms]", "{t},{s}000"),
        ("Title,Start [ms]", "{t},{s}s"),
        ("startTime,endTime,title", "{s},{f},{t}"),
        ("Start\uff08min\uff09,Title", "{m},{t}"),
        ("Start (hh:mm),Title", "0:0{m},{t}"),
        ("Start (mm:ss:ff),Title", "0{m}:00:00,{t}"),
        ("Start (min.sec),Title", "{m}.00,{t}"),
        ("Start (min),End (s),Title", "{m},{f},{t}"),
        ("Title,Duration", "{t},1:00"),
        ("Title,Length (min)", "{t},1"),
        ("Title,Duration (frames)", "{t},1500"),
        ("Title,Duration", "{t},00:01:00:00"),
        ("Title,Duration (ms)", "{t},1:00"),
        ("Title,End", "{t},{e}:00"),
        ("Duration,Start,Title", "1:00,{m}:00,{t}"),
        ("#,Title,Start", "{n},{t},{s}"),
        ("Cut,Time,Title", "{n},{s},{t}"),
        ("Position,Title,Timestamp", "{n},{t},{m}:00"),
        ("Cue No.,Start,Who knows", "{n},{s},{t}"),
        ("Chapter,Chapter title,Start,Notes", "{n},{t},{m}:00,see 3:16"),
        ("File name,Name,Start", "film.mkv,{t},{s}"),
        ("Nr.;Titel;Startzeit;Dauer", "{n};{t};00:0{m}:00;00:01:00"),
        ("Kapitel;Beginn (Minuten)", "{t};{m}"),
        ("Titre;Durée", "{t};1:00"),
        ("Título;Inicio (segundos);Fin", "{t};{s},0;{f},0"),
        ("Начало;Название", "{s};{t}"),
        ("開始時間,タイトル", "{m}:00,{t}"),
        ("Kezdet;Cím", "{m}:00;{t}"),
        ("Our film,\nExported,2024-05-01 10:30:00\nLength,1:10:00\n,\nStart,Title", "{s},{t}"),
        ("| Time | Topic |\n|:--|--:|", "| **{m}:00** | {t} |"),
        ("Title   Duration", "{t}   1:00"),
        ("No.  Start (min)  Title", "{n}  {m}  {t}"),
        ("Durations", "{n}. {t} 1:00"),
        ("minutes", "{m} {t}"),
        ("Length (min),70\nStart,Title", "{s},{t}"),
        ("Length (min): 70\n", "{s} {t}"),
        ("Times in minutes\nStart,Title", "{m},{t}"),
        ("Start,Unit,Title", "{m},min,{t}"),
        ("Start,Title", "12:0{m}:00 AM,{t}"),
        ("My film (1:10:00)", "{m}:00 {t}"),
        ("My film - 70:00", "{t} - {m}:00"),
        ("My film (1:10:00),\nStart,Title", "{s},{t}"),
        ("Our scenes (minutes)\n", "{m} {t}"),
        ("All times are in minutes.", "{t}: {m}"),
        ("First, thanks for watching", "{m}:00 {t}"),
    ],
)
def test_headings_say_what_the_numbers_are(header, style, path):
    assert read(path, lines(style, header)) == CHAPTERS


@pytest.mark.parametrize(
    "text",
    [
        "Title,Duration\nOpening,1:00\nHarbour,1:00\nStorm,68:00\nTotal,70:00\n",
        "Title,Duration\nOpening,60\nHarbour,60\nStorm,4080\n",
        "Start,Title\n0,Opening\n60,Harbour\n120,Storm\n\nThanks, and goodbye\n",
        "Name\tIn\tMarker Type\nOpening\t0\t\nHarbour\t1500\t\nStorm\t3000\t\n",
        "Frame,Title\n0,Opening\n1500,Harbour\n3000,Storm\n",
        "Start,Title\n0,Opening\n# 30,Left out\n60,Harbour\n120,Storm\nMade by us,\n",
    ],
)
def test_whole_tables(text, path):
    assert read(path, text) == CHAPTERS


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Position,Title\n1,Opening\n2,Harbour", 2),
        ("Name,Time\nOpening,10:00\nHarbour,20:00\nStorm,40:00", 2),
        ("Min,Sec,Title\n0,0,Opening\n1,30,Harbour", 1),
        ("Title,Duration\nOpening,1\nHarbour,2\nStorm,67", 2),
        ("Title,Duration\nOpening,1:00\nHarbour,\nStorm,1:00", 3),
        ("Title,Kezdet,Duration\nOpening,0:00,0:30\nHarbour,1:00,0:30", 1),
        ("Start (samples),Title\n0,Opening\n480,Harbour", 3),
        ("Start (%),Title\n0,Opening\n50,Harbour", 3),
        ("Start (ms);Title\n0;Opening\n60.000;Harbour", 3),
        ("Title,Minutes\nOpening,10\nHarbour,20\nStorm,40", 2),
        ("0:30,Opening\nStart,Title\n1:00,Harbour", 1),
        ("Start,Title\n0,Opening\n,Harbour", 3),
        ("Start,Title\n0,Opening\nsoon,Harbour", 3),
        ("Start,Title\n0,Opening\n0.041666667,Harbour", 3),
        ("Start,Unit,Title\n30,s,Opening\n40,min,Harbour", 1),
        ("Title,Opening,Harbour,Storm\nStart,0:00,1:00,2:00", 2),
        ("Title,Frames\nOpening,45000\nHarbour,60000", 2),
        ("Title,End frame\nOpening,1499\nHarbour,2999", 2),
        ("Title,Length (frames)\nOpening,1500.5\nHarbour,1500", 2),
        ('Start,Title\n0,Opening\n60,"Harbour', 3),
    ],
)
def test_a_row_that_cannot_be_used_is_named(text, line, path):
    with pytest.raises(FormatError, match=f"list.txt: line {line}: "):
        read(path, text)


def test_an_edit_index_of_sound_tracks_lists_no_chapter(path):
    with pytest.raises(FormatError, match="lists no chapter"):
        read(path, "V,Record In,Start frame,Dur,Reel\nA1,01:00:00:00,0,00:00:01:00,x\n")
