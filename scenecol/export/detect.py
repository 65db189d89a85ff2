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
from scenecol.export import (
    edl,
    fcpxml,
    ffmetadata,
    ffprobe,
    foreign,
    matroska,
    ogm,
    otio,
    podcast,
    qpfile,
    vmap,
    webvtt,
    xmeml,
    xmltext,
)
from scenecol.export.listing import MAX_ENTRIES, Entry, tidy_number
from scenecol.export.ruler import Ruler
from scenecol.export.targets import MUXERS
from scenecol.export.typed import columns, entries, prose
from scenecol.export.typed.lines import too_many_entries
from scenecol.records import from_record
from scenecol.text import decode, read_bytes
from scenecol.timeline import Segmentation

MAX_LIST_BYTES = 32 * 1024**2
MAX_PIECES = 2_000_000
HEAD_BYTES = 4096

Content = Segmentation | Iterable[Entry]

# What comes along with a list that is copied from a chat or a terminal.
_FENCES_AND_COLOURS = re.compile(r"^```\w*+[ \t]*+$|\x1b\[[\d;]*+m", re.MULTILINE)


def load(path: Path, ruler: Ruler | None, for_shots: bool = False) -> Segmentation | list[Entry]:
    """Tell a file's format by what it holds, since people name their lists freely."""
    path = fcpxml.document(path)
    try:
        content: Content | None = _chapters_of_film(path)
        if content is None:
            content = _parse(read_bytes(path, MAX_LIST_BYTES), path, ruler, for_shots)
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
    foreign.refuse_binary(head)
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
        Entry(f"chapter {number}", f"{start:.9f}", title=title)
        for number, (start, _, title) in enumerate(chapters, 1)
    ]


def _parse(data: bytes, path: Path, ruler: Ruler | None, for_shots: bool) -> Content:
    if sum(map(data.count, b"<[{")) + max(map(data.count, b"\r\n")) > MAX_PIECES:
        raise FormatError(
            f"has over {MAX_PIECES:,} lines and brackets, the limit for a list. Split it."
        )
    if xmltext.declares_code_page(data):
        return _from_xml(xmltext.parse(data), ruler, for_shots)
    text = _FENCES_AND_COLOURS.sub("", decode(data, path))
    foreign.refuse_text(text, path)
    if re.match(r"\s*<[?!a-zA-Z]", text):
        return _from_xml(xmltext.parse(text), ruler, for_shots)
    if re.match(r"\s*(\{(?!\d)|\[\s*[{\[])", text):
        return _from_json(text, path, ruler, for_shots)

    readers: dict[re.Pattern[str], Callable[[str], Iterable[Entry]]] = {
        edl.SIGNATURE: partial(edl.read, ruler=ruler, prefer_cuts=for_shots),
        webvtt.SIGNATURE: partial(webvtt.read, ruler=ruler),
        **{module.SIGNATURE: module.read for module in (ffmetadata, ffprobe, ogm, qpfile)},
    }
    # A title may quote another format, so the signature or header that comes first decides.
    found = {match.start(): read for sign, read in readers.items() if (match := sign.search(text))}
    if ruler and not found:
        text = prose.without_film_title(text, ruler.duration)
    header = columns.find_header(text)
    if header and (not found or header.number <= text.count("\n", 0, min(found))):
        return columns.read(text, header, ruler, for_shots)
    return found[min(found)](text) if found else entries.read(text, ruler)


def _from_xml(root: Element, ruler: Ruler | None, for_shots: bool) -> Iterable[Entry]:
    match root.tag:
        case "chapters":
            return matroska.read(root)
        case "vmap":
            return vmap.read(root)
        case "fcpxml":
            return fcpxml.read(root, ruler, for_shots)
        case "xmeml":
            return xmeml.read(root, ruler, for_shots)
    raise FormatError(f"<{root.tag[:40]}> holds no chapters. Give Matroska's or an editor's XML.")


def _from_json(text: str, path: Path, ruler: Ruler | None, for_shots: bool) -> Content:
    try:
        record: Any = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"is not valid JSON ({error}). Mend it.") from error
    if isinstance(record, list):
        return podcast.read(record)
    if "chapters" in record or "extractor" in record or "streams" in record:
        return podcast.read(record.get("chapters") or [])
    if "OTIO_SCHEMA" in record:
        return otio.read(record, ruler, for_shots)
    return from_record(record, path)
