"""A Matroska film's own chapters, as a player lists them."""

from pathlib import Path

import pytest

from scenecol import convert_chapters, read_chapters
from scenecol.errors import OutputError
from tests.formats.samples import run


def atom(second, *titles, flags=""):
    displays = "".join(
        f"<ChapterDisplay><ChapterString>{title}</ChapterString>"
        f"<ChapterLanguage>{language}</ChapterLanguage></ChapterDisplay>"
        for title, language in zip(titles, ["eng", "fre"], strict=False)
    )
    times = f"<ChapterTimeStart>00:00:0{second}</ChapterTimeStart>"
    times += f"<ChapterTimeEnd>00:00:0{second + 1}</ChapterTimeEnd>"
    return f"<ChapterAtom>{times}{flags}{displays}</ChapterAtom>"


def flag(name, value):
    return f"<{name}>{value}</{name}>"


@pytest.fixture
def with_editions(film, program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("two.txt").write_text("0:00 One\n0:02 Two\n")

    def merge(*editions):
        entries = "".join(f"<EditionEntry>{edition}</EditionEntry>" for edition in editions)
        Path("old.xml").write_text(f'<?xml version="1.0"?>\n<Chapters>{entries}</Chapters>')
        run(program("mkvmerge"), "-o", "film.mkv", "--chapters", "old.xml", film)
        return Path("film.mkv")

    return merge


def test_the_default_editions_visible_chapters_in_their_first_language(with_editions):
    film = with_editions(
        atom(0, "Another edition") + atom(5, "Another"),
        flag("EditionFlagDefault", 1)
        + atom(0, "Opening", "Ouverture")
        + atom(1, "Hidden", flags=flag("ChapterFlagHidden", 1))
        + atom(2, "Harbour", "Port", flags=atom(2, "Nested"))
        + atom(3, "Disabled", flags=flag("ChapterFlagEnabled", 0)),
    )
    for source in (film, "old.xml"):
        scenes = read_chapters(film, source).scenes
        assert [(scene.start, scene.title) for scene in scenes] == [(0, "Opening"), (2, "Harbour")]


def test_hidden_chapters_are_not_replaced_unasked(with_editions):
    film = with_editions(atom(0, "Secret", flags=flag("ChapterFlagHidden", 1)))
    before = film.read_bytes()
    convert_chapters(film, "two.txt", [], in_place=True)
    assert film.read_bytes() == before


@pytest.mark.parametrize("outputs", [[], ["copy.mkv"], ["copy.mp4"]])
def test_ordered_chapters_are_never_replaced(outputs, with_editions):
    film = with_editions(atom(0, "Plain"), flag("EditionFlagOrdered", 1) + atom(4, "Cut"))
    before = film.read_bytes()
    with pytest.raises(OutputError, match="ordered"):
        convert_chapters(film, "two.txt", outputs, in_place=not outputs, replace_chapters=True)
    assert film.read_bytes() == before and not list(Path().glob("copy.*"))
