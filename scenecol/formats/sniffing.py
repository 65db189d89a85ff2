"""Open a list and hand it to the reader of its format."""

import codecs
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import Element

from scenecol.errors import FilmError, FormatError
from scenecol.formats import (
    ffmetadata,
    ffprobe,
    matroska,
    ogm,
    podcast,
    qpfile,
    unsupported,
    vmap,
    webvtt,
    xmltext,
)
from scenecol.formats.editors import conform, edl, fcpxml, otio, xmeml
from scenecol.formats.editors.contents import Contents
from scenecol.formats.entries import MAX_ENTRIES, Entry, over_limit, tidy_number
from scenecol.formats.targets import MUXERS
from scenecol.formats.typed import cells, plain, prose, tables
from scenecol.support.text import decode, read_bytes
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.records import from_record
from scenecol.timeline.segmentation import Segmentation

MAX_LIST_BYTES = 32 * 1024**2
# Each line or bracket becomes an object when it is parsed, so this bounds the memory needed.
MAX_LINES_AND_BRACKETS = 2_000_000
HEAD_BYTES = 4096

# What a reader returns: our own JSON, an editor's timeline, or a list.
Parsed = Segmentation | Contents | Iterable[Entry]

# These come along with a list that is copied from a chat or a terminal.
_CODE_FENCE = r"^```\w*+[ \t]*+$"
_COLOUR_CODE = r"\x1b\[[\d;]*+m"
_COPIED_MARKUP = re.compile(f"{_CODE_FENCE}|{_COLOUR_CODE}", re.MULTILINE)
_OPENS_AS_XML = re.compile(r"\s*<[?!a-zA-Z]")  # but not `<0:00> Opening`
_OPENS_AS_JSON = re.compile(r"\s*(\{(?!\d)|\[\s*[{\[])")  # but not `[0:00] Opening`
_CHAPTER_RECORD_KEYS = ("chapters", "extractor", "streams")  # of podcasts, yt-dlp and ffprobe


def load(path: Path, clock: FrameClock, for_shots: bool = False) -> Segmentation | list[Entry]:
    """Tell a file's format by what it holds, since people name their lists freely.

    With `for_shots`, a file that has both gives its cuts and frames, not its markers and times.
    """
    path = fcpxml.xml_path(path)
    try:
        parsed = _parse(path, clock, for_shots)
        if isinstance(parsed, Segmentation):
            return parsed
        if isinstance(parsed, Contents):
            parsed = conform.to_entries(parsed, clock, for_shots)
        entries = list(islice(parsed, MAX_ENTRIES + 1))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise FormatError(f"a field is missing or misshapen ({error}). Mend it.") from error
    except RecursionError as error:
        raise FormatError("is nested too deeply. Give a flatter list.") from error
    if not entries:
        raise FormatError("lists no chapter. Give a chapter file, or a time on each line.")
    if len(entries) > MAX_ENTRIES:
        raise over_limit(MAX_ENTRIES, "entries")
    return [
        entry._replace(start=tidy_number(entry.start), end=tidy_number(entry.end))
        for entry in entries
    ]


def _parse(path: Path, clock: FrameClock, for_shots: bool) -> Parsed:
    chapters = _chapters_of_film(path)
    if chapters is not None:
        return chapters
    data = read_bytes(path, MAX_LIST_BYTES)
    line_count = max(data.count(b"\r"), data.count(b"\n"))
    bracket_count = sum(map(data.count, b"<[{"))
    if line_count + bracket_count > MAX_LINES_AND_BRACKETS:
        raise over_limit(MAX_LINES_AND_BRACKETS, "lines and brackets")
    if xmltext.declares_code_page(data):
        return _from_xml(xmltext.parse(data))
    text = _COPIED_MARKUP.sub("", decode(data, path))
    unsupported.refuse_text(text, path)
    if _OPENS_AS_XML.match(text):
        return _from_xml(xmltext.parse(text))
    if _OPENS_AS_JSON.match(text):
        return _from_json(text, path)
    return _from_text(text, clock, for_shots)


def _chapters_of_film(path: Path) -> list[Entry] | None:
    """The chapters that are embedded in a film, or None if the file is no film."""
    head = b""
    if path.is_file():  # a pipe can be read only once
        with suppress(OSError), path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    unsupported.refuse_binary(head)
    is_text = b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_text:
        return None
    from scenecol.media.chapters import read_chapters

    try:
        chapters = read_chapters(path)
    except FilmError:
        if path.suffix[1:].lower() in MUXERS:
            raise
        return None
    return [
        Entry(f"chapter {number}", f"{chapter.start:.9f}", title=chapter.title)
        for number, chapter in enumerate(chapters, 1)
    ]


def _from_text(text: str, clock: FrameClock, for_shots: bool) -> Parsed:
    """A title may quote another format, so the signature or header that comes first decides."""
    readers: dict[re.Pattern[str], Callable[[str], Parsed]] = {
        edl.SIGNATURE: partial(edl.read, clock=clock),
        webvtt.SIGNATURE: partial(webvtt.read, clock=clock),
        ffmetadata.SIGNATURE: ffmetadata.read,
        ffprobe.SIGNATURE: ffprobe.read,
        ogm.SIGNATURE: ogm.read,
        qpfile.SIGNATURE: qpfile.read,
    }
    matches = list(filter(None, (signature.search(text) for signature in readers)))
    if matches:
        first = min(matches, key=re.Match.start)
        lines_above = text.count("\n", 0, first.start())
        header = cells.find_header(text)
        if not header or header.line_number > lines_above:
            return readers[first.re](text)
    text = prose.without_film_title(text, clock.duration)
    if header := cells.find_header(text):
        return tables.read(text, header, clock, for_shots)
    return plain.read(text, clock)


def _from_xml(root: Element) -> Parsed:
    match root.tag:
        case "chapters":
            return matroska.read(root)
        case "vmap":
            return vmap.read(root)
        case "fcpxml":
            return fcpxml.read(root)
        case "xmeml":
            return xmeml.read(root)
    raise FormatError(f"<{root.tag[:40]}> holds no chapters. Give Matroska's or an editor's XML.")


def _from_json(text: str, path: Path) -> Parsed:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"is not valid JSON ({error}). Mend it.") from error
    if isinstance(record, list):
        return podcast.read(record)
    if any(key in record for key in _CHAPTER_RECORD_KEYS):
        return podcast.read(record.get("chapters") or [])
    if "OTIO_SCHEMA" in record:
        return otio.read(record)
    return from_record(record, path)
