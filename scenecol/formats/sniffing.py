"""Open a list and hand it to the reader of its format."""

import codecs
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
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
from scenecol.formats.editors import edl, fcpxml, otio, xmeml
from scenecol.formats.entries import MAX_ENTRIES, Entry, tidy_number
from scenecol.formats.targets import MUXERS
from scenecol.formats.typed import columns, entries, prose
from scenecol.formats.typed.lines import too_many_entries
from scenecol.support.text import decode, read_bytes
from scenecol.timeline.clock import FrameClock
from scenecol.timeline.records import from_record
from scenecol.timeline.segmentation import Segmentation

MAX_LIST_BYTES = 32 * 1024**2
MAX_PIECES = 2_000_000
HEAD_BYTES = 4096

Content = Segmentation | Iterable[Entry]

# What comes along with a list that is copied from a chat or a terminal.
_FENCES_AND_COLOURS = re.compile(r"^```\w*+[ \t]*+$|\x1b\[[\d;]*+m", re.MULTILINE)


def load(
    path: Path, clock: FrameClock | None, for_shots: bool = False
) -> Segmentation | list[Entry]:
    """Tell a file's format by what it holds, since people name their lists freely."""
    path = fcpxml.document(path)
    try:
        content: Content | None = _chapters_of_film(path)
        if content is None:
            content = _parse(read_bytes(path, MAX_LIST_BYTES), path, clock, for_shots)
        if isinstance(content, Segmentation):
            return content
        found = list(islice(content, MAX_ENTRIES + 1))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise FormatError(f"a field is missing or misshapen ({error}). Mend it.") from error
    except RecursionError as error:
        raise FormatError("is nested too deeply. Give a flatter list.") from error
    if not found:
        raise FormatError("lists no chapter. Give a chapter file, or a time on each line.")
    if len(found) > MAX_ENTRIES:
        raise too_many_entries()
    return [e._replace(start=tidy_number(e.start), end=tidy_number(e.end)) for e in found]


def _chapters_of_film(path: Path) -> list[Entry] | None:
    """None means that the file is no film."""
    head = b""
    if path.is_file():  # a pipe can be read only once
        with suppress(OSError), path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    unsupported.refuse_binary(head)
    if b"\0" not in head or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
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


def _parse(data: bytes, path: Path, clock: FrameClock | None, for_shots: bool) -> Content:
    if sum(map(data.count, b"<[{")) + max(map(data.count, b"\r\n")) > MAX_PIECES:
        raise FormatError(
            f"has over {MAX_PIECES:,} lines and brackets, the limit for a list. Split it."
        )
    if xmltext.declares_code_page(data):
        return _from_xml(xmltext.parse(data), clock, for_shots)
    text = _FENCES_AND_COLOURS.sub("", decode(data, path))
    unsupported.refuse_text(text, path)
    if re.match(r"\s*<[?!a-zA-Z]", text):
        return _from_xml(xmltext.parse(text), clock, for_shots)
    if re.match(r"\s*(\{(?!\d)|\[\s*[{\[])", text):
        return _from_json(text, path, clock, for_shots)

    readers: dict[re.Pattern[str], Callable[[str], Iterable[Entry]]] = {
        edl.SIGNATURE: partial(edl.read, clock=clock, prefer_cuts=for_shots),
        webvtt.SIGNATURE: partial(webvtt.read, clock=clock),
        **{module.SIGNATURE: module.read for module in (ffmetadata, ffprobe, ogm, qpfile)},
    }
    # A title may quote another format, so the signature or header that comes first decides.
    found = {match.start(): read for sign, read in readers.items() if (match := sign.search(text))}
    if clock and not found:
        text = prose.without_film_title(text, clock.duration)
    header = columns.find_header(text)
    if header and (not found or header.number <= text.count("\n", 0, min(found))):
        return columns.read(text, header, clock, for_shots)
    return found[min(found)](text) if found else entries.read(text, clock)


def _from_xml(root: Element, clock: FrameClock | None, for_shots: bool) -> Iterable[Entry]:
    match root.tag:
        case "chapters":
            return matroska.read(root)
        case "vmap":
            return vmap.read(root)
        case "fcpxml":
            return fcpxml.read(root, clock, for_shots)
        case "xmeml":
            return xmeml.read(root, clock, for_shots)
    raise FormatError(f"<{root.tag[:40]}> holds no chapters. Give Matroska's or an editor's XML.")


def _from_json(text: str, path: Path, clock: FrameClock | None, for_shots: bool) -> Content:
    try:
        record: Any = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"is not valid JSON ({error}). Mend it.") from error
    if isinstance(record, list):
        return podcast.read(record)
    if "chapters" in record or "extractor" in record or "streams" in record:
        return podcast.read(record.get("chapters") or [])
    if "OTIO_SCHEMA" in record:
        return otio.read(record, clock, for_shots)
    return from_record(record, path)
