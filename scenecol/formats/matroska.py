"""Matroska chapter XML, as mkvmerge and mkvpropedit read it."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from scenecol.formats.entries import Entry
from scenecol.formats.export import Export
from scenecol.formats.xmltext import to_text
from scenecol.timeline.timecode import format_time


def render(export: Export) -> str:
    root = Element("Chapters")
    edition = SubElement(root, "EditionEntry")
    for chapter in export.chapters:
        atom = SubElement(edition, "ChapterAtom")
        SubElement(atom, "ChapterTimeStart").text = format_time(chapter.start, 9)
        SubElement(atom, "ChapterTimeEnd").text = format_time(chapter.end, 9)
        display = SubElement(atom, "ChapterDisplay")
        SubElement(display, "ChapterString").text = chapter.title
        SubElement(display, "ChapterLanguage").text = "und"
    return to_text(root)


def read(root: Element) -> Iterator[Entry]:
    """Read the top-level chapters that a player would list from the default edition."""
    editions = root.findall("editionentry")
    defaults = [edition for edition in editions if _flag(edition, "editionflagdefault")]
    for edition in (defaults or editions)[:1]:
        for atom in edition.iterfind("chapteratom"):
            if _flag(atom, "chapterflagenabled", True) and not _flag(atom, "chapterflaghidden"):
                yield Entry(
                    atom.attrib["place"],
                    atom.findtext("chaptertimestart", ""),
                    atom.findtext("chaptertimeend", ""),
                    atom.findtext("chapterdisplay/chapterstring", ""),
                )


def _flag(parent: Element, name: str, default: bool = False) -> bool:
    return bool(int(parent.findtext(name, "").strip() or default))
