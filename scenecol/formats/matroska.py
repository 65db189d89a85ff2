"""Matroska chapter XML, as mkvmerge and mkvpropedit read it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from scenecol.formats.entries import Entry
from scenecol.formats.export import Export
from scenecol.formats.xmltext import add_element, place_of, to_text
from scenecol.timeline.timecode import format_time


def render(export: Export) -> str:
    root = Element("Chapters")
    edition = add_element(root, "EditionEntry")
    for chapter in export.chapters:
        start, end = format_time(chapter.start, decimals=9), format_time(chapter.end, decimals=9)
        atom = add_element(edition, "ChapterAtom", ChapterTimeStart=start, ChapterTimeEnd=end)
        # A title whose language is not stated is taken for English. `und` is undetermined.
        add_element(atom, "ChapterDisplay", ChapterString=chapter.title, ChapterLanguage="und")
    return to_text(root)


def read(root: Element) -> Iterator[Entry]:
    """Read the top-level chapters that a player would list from the default edition."""
    editions = root.findall("editionentry")
    if not editions:
        return
    defaults = [edition for edition in editions if _flag(edition, "editionflagdefault")]
    edition = (defaults or editions)[0]
    for atom in edition.iterfind("chapteratom"):
        if _flag(atom, "chapterflagenabled", default=True) and not _flag(atom, "chapterflaghidden"):
            yield Entry(
                place_of(atom),
                start=atom.findtext("chaptertimestart", ""),
                end=atom.findtext("chaptertimeend", ""),
                title=atom.findtext("chapterdisplay/chapterstring", ""),
            )


def _flag(parent: Element, name: str, default: bool = False) -> bool:
    text = parent.findtext(name, "").strip()
    return int(text) != 0 if text else default
