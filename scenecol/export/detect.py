"""Open a list and hand it to the reader of its format."""

import json
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from scenecol.errors import FormatError
from scenecol.export import (
    columns,
    edl,
    fcpxml,
    ffmetadata,
    matroska,
    ogm,
    otio,
    podcast,
    qpfile,
    typed,
    vmap,
    webvtt,
    xmltext,
)
from scenecol.export.listing import MAX_ENTRIES, Entry, tidy_number
from scenecol.export.targets import MUXERS
from scenecol.records import from_record
from scenecol.timeline import Segmentation

MAX_LIST_BYTES = 32 * 1024**2
MAX_PIECES = 2_000_000
FILM_SUFFIXES = {*MUXERS, "ogv", "ogm", "avi", "wmv", "mka", "m4a", "m4b"}

_XML_READERS = {"chapters": matroska.read, "fcpxml": fcpxml.read, "vmap": vmap.read}
_SIGNED_READERS = [(m.SIGNATURE, m.read) for m in (ffmetadata, webvtt, ogm, edl, qpfile)]


def load(path: Path, prefer_frames: bool = False) -> Segmentation | list[Entry]:
    """Tell a file's format by what it holds, since people name their lists freely."""
    if path.suffix[1:].lower() in FILM_SUFFIXES:
        from scenecol.media.remux import read_chapters

        content: Segmentation | Iterable[Entry] = [
            Entry(f"chapter {number}", f"{start:.9f}", title=title)
            for number, (start, _, title) in enumerate(read_chapters(path), 1)
        ]
    else:
        content = _parse(_text(path), path, prefer_frames)
    if isinstance(content, Segmentation):
        return content
    try:
        entries = list(islice(content, MAX_ENTRIES + 1))
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise FormatError(f"a field is missing or misshapen ({error}). Mend it.") from error
    if not entries:
        raise FormatError("lists no chapter. Give a chapter file, or a time on each line.")
    if len(entries) > MAX_ENTRIES:
        raise FormatError(f"has over {MAX_ENTRIES:,} entries, the limit for a list. Split it.")
    return [e._replace(start=tidy_number(e.start), end=tidy_number(e.end)) for e in entries]


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_LIST_BYTES:
            raise FormatError(
                f"is over {MAX_LIST_BYTES >> 20} MiB, the limit for a list. Split it."
            )
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_LIST_BYTES)
    except OSError as error:
        raise FormatError(f"cannot be read ({error.strerror}). Check the path.") from error
    except UnicodeDecodeError as error:
        raise FormatError("is not UTF-8 text. Save it as UTF-8.") from error
    if sum(map(text.count, "\n<[{")) > MAX_PIECES:
        raise FormatError(
            f"has over {MAX_PIECES:,} lines and brackets, the limit for a list. Split it."
        )
    return text


def _parse(text: str, path: Path, prefer_frames: bool) -> Segmentation | Iterable[Entry]:
    if re.match(r"\s*<", text):
        root = xmltext.parse(text)
        if root.tag not in _XML_READERS:
            raise FormatError(f"<{root.tag[:40]}> holds no chapters. Give Matroska XML or FCPXML.")
        return _XML_READERS[root.tag](root)
    if re.match(r"\s*\{", text):
        record = _json(text)
        if "chapters" in record:
            return podcast.read(record)
        return otio.read(record) if "OTIO_SCHEMA" in record else from_record(record, path)
    # A title may quote another format, so the signature that comes first decides.
    found = {m.start(): read for sign, read in _SIGNED_READERS if (m := sign.search(text))}
    table = columns.read(text[: min(found, default=None)], prefer_frames)
    if found and not table:
        return found[min(found)](text)
    return columns.read(text, prefer_frames) or typed.read(text)


def _json(text: str) -> dict[str, Any]:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"is not valid JSON ({error}). Mend it.") from error
