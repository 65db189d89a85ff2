"""Refuse, by name, the files that could pass for lists."""

import re
from pathlib import Path
from typing import NamedTuple

from scenecol.errors import FormatError
from scenecol.formats.entries import are_row_numbers

HEAD_CHARACTERS = 20_000

_SAVE_AS_TEXT = "Save it as CSV or plain text."
_USE_MKVMERGE = "Extract its chapters with mkvmerge."
_GIVE_CHAPTERS = "Give a list of chapters or scenes."


class _Format(NamedTuple):
    name: str
    remedy: str = _GIVE_CHAPTERS


_BY_FIRST_BYTES = {
    b"PK\x03\x04": _Format("a ZIP archive, such as an .xlsx, .docx or .ods file", _SAVE_AS_TEXT),
    b"\xd0\xcf\x11\xe0": _Format(
        "an .xls, .doc or AAF file", "Save it as CSV, plain text or an EDL."
    ),
    b"{\\rtf": _Format("an RTF document", _SAVE_AS_TEXT),
    b"%PDF-": _Format("a PDF document", "Copy its list into a text file."),
    b"\x1f\x8b": _Format(
        "a gzip archive, such as a Premiere project", "Unpack it, or export markers."
    ),
    b"MPLS0": _Format("a Blu-ray playlist", _USE_MKVMERGE),
    b"DVDVIDEO-": _Format("a DVD's IFO file", _USE_MKVMERGE),
    b"\x93NUMPY": _Format("a NumPy array", "Save it with numpy.savetxt."),
}

_TOP = r"\A\s*"
_CUE_TRACK = r"^[ \t]*TRACK \d+ \S+\s"  # TRACK 01 AUDIO
_CUE_INDEX = r"^[ \t]*INDEX \d+ +\d+:"  # INDEX 01 00:00:00
_SRT_COUNTER = r"\d+[ \t]*\n\s*"
_SRT_TIMING = r"\d+:\d\d:\d\d,\d+ *--> *[\d:,]+ *$"  # 00:00:01,000 --> 00:00:03,000
_ASS_EVENT = r"^Dialogue: *\w[\w=]*,\d:"  # Dialogue: 0,0:00:01.00,
_SBV_TIME = r"\d:\d\d:\d\d\.\d{3}"  # 0:00:00.599
_TEXT_BELOW = r"[ \t]*\n[ \t]*[^\d\s]"
_XML_DECLARATION = r"<\?xml[^>]*>\s*"
_LRC_TAG = r"\[(?:ar|ti|al|by|offset):"  # [ti:Title]
_LRC_LINE = r"\[\d\d:\d\d\.\d\d\].*\s+"  # [00:12.00]Line one
_LYRICS = _Format("lyrics (LRC)")
_BY_PATTERN = {
    rf"{_CUE_TRACK}(?s:.{{0,2000}}?){_CUE_INDEX}": _Format("a CUE sheet"),
    rf"{_TOP}(?:{_SRT_COUNTER})?{_SRT_TIMING}": _Format("SubRip subtitles (SRT)"),
    rf"{_TOP}\[Script Info\]|{_ASS_EVENT}": _Format("SubStation subtitles (ASS or SSA)"),
    rf"{_TOP}{_SBV_TIME},{_SBV_TIME}{_TEXT_BELOW}": _Format("YouTube's subtitles (SBV)"),
    _TOP + r"\{\d+\}\{\d*\}": _Format("MicroDVD subtitles"),  # {10}{50}Hello.
    rf"{_TOP}Scenarist_SCC": _Format("Scenarist subtitles (SCC)"),
    rf"{_TOP}(?:{_XML_DECLARATION})?<(?:tt|tt:tt|sami)[\s>]": _Format("TTML or SAMI subtitles"),
    rf"{_TOP}(?:{_LRC_TAG}|{_LRC_LINE}{_LRC_LINE})": _LYRICS,
    r"\Astart\tend\ttext\n\d+\t\d{4,}\t": _Format("Whisper's transcripts"),  # in milliseconds
    r"\A(?:chapter,)?-?\d+,1/\d+,\d+,": _Format("ffprobe's CSV", "Run ffprobe with `-of json`."),
    rf"{_TOP}#EXTM3U": _Format("an M3U playlist"),
    rf"{_TOP}FILE PROCESSING COMPLETE": _Format("Comskip's list of advertisements"),
    rf"{_TOP}<(?:!doctype )?html": _Format(
        "a web page", "Give the JSON that the review page saves."
    ),
}
_OPENS_WITH_A_NUMBER = re.compile(r"\s*#?\d")
_KODI_TIME = r"#?[\d:.]+"  # 5.3, 00:05:00, or the frame #127
_KODI_LINE = re.compile(rf"{_KODI_TIME}[ \t]+{_KODI_TIME}(?:[ \t]+(?P<action>[0-3]))?")


def refuse_binary(head: bytes) -> None:
    for first_bytes, format in _BY_FIRST_BYTES.items():
        if head.startswith(first_bytes):
            raise unsupported_error(*format)


def refuse_text(text: str, path: Path) -> None:
    head = text[:HEAD_CHARACTERS]
    for pattern, format in _BY_PATTERN.items():
        if re.search(pattern, head, re.IGNORECASE | re.MULTILINE):
            raise unsupported_error(*format)
    if path.suffix.lower() == ".lrc":
        raise unsupported_error(*_LYRICS)
    if _is_kodi_edl(head, path):
        raise unsupported_error("Kodi's or MPlayer's EDL, a list of parts to skip")


def unsupported_error(name: str, remedy: str = _GIVE_CHAPTERS) -> FormatError:
    return FormatError(f"scenecol does not read {name}. {remedy}")


def _is_kodi_edl(head: str, path: Path) -> bool:
    """Whether each line has a start, an end and an action from 0 to 3."""
    lines = head.split("\n")
    if len(head) == HEAD_CHARACTERS:
        lines.pop()  # It may have been cut short.
    actions = []
    for line in filter(_OPENS_WITH_A_NUMBER.match, lines):
        match = _KODI_LINE.fullmatch(line.strip())
        if not match:
            return False
        actions.append(match["action"])
    if not actions:
        return False
    # Audacity's labels look the same if their titles are 1, 2 and 3.
    return path.suffix.lower() == ".edl" or (all(actions) and not are_row_numbers(actions))
