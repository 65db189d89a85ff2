"""Files that could pass for lists, and that we refuse by name."""

import re
from pathlib import Path

from scenecol.errors import FormatError
from scenecol.formats.typed.notation import count_rows

HEAD_CHARACTERS = 20_000

_SAVE_AS_TEXT = "Save it as CSV or plain text."
_NO_CHAPTERS = "Give a list of chapters or scenes."
_BINARY = [
    (b"PK\x03\x04", "a ZIP archive, such as an .xlsx, .docx or .ods file", _SAVE_AS_TEXT),
    (b"\xd0\xcf\x11\xe0", "an .xls, .doc or AAF file", "Save it as CSV, plain text or an EDL."),
    (b"{\\rtf", "an RTF document", _SAVE_AS_TEXT),
    (b"%PDF-", "a PDF document", "Copy its list into a text file."),
    (b"\x1f\x8b", "a gzip archive, such as a Premiere project", "Unpack it, or export markers."),
    (b"MPLS0", "a Blu-ray playlist", "Extract its chapters with mkvmerge."),
    (b"DVDVIDEO-", "a DVD's IFO file", "Extract its chapters with mkvmerge."),
    (b"\x93NUMPY", "a NumPy array", "Save it with numpy.savetxt."),
]
_SBV_TIME = r"\d:\d\d:\d\d\.\d{3}"
_TEXT = [
    (r"^[ \t]*TRACK \d+ \S+\s(?s:.{0,2000}?)^[ \t]*INDEX \d+ +\d+:", "a CUE sheet", ""),
    (r"\A\s*(?:\d+[ \t]*\n\s*)?\d+:\d\d:\d\d,\d+ *--> *[\d:,]+ *$", "SubRip subtitles (SRT)", ""),
    (r"\A\s*\[Script Info\]|^Dialogue: *\w[\w=]*,\d:", "SubStation subtitles (ASS or SSA)", ""),
    (rf"\A\s*{_SBV_TIME},{_SBV_TIME}[ \t]*\n[ \t]*[^\d\s]", "YouTube's subtitles (SBV)", ""),
    (r"\A\s*\{\d+\}\{\d*\}", "MicroDVD subtitles", ""),
    (r"\A\s*Scenarist_SCC", "Scenarist subtitles (SCC)", ""),
    (r"\A\s*(?:<\?xml[^>]*>\s*)?<(?:(?:tt:)?tt|sami)[\s>]", "TTML or SAMI subtitles", ""),
    (r"\A\s*\[(?:ar|ti|al|by|offset):|\A\s*(?:\[\d\d:\d\d\.\d\d\].*\s+){2}", "lyrics (LRC)", ""),
    (r"\Astart\tend\ttext\n\d+\t\d{4,}\t", "Whisper's transcripts", ""),
    (r"\A(?:chapter,)?-?\d+,1/\d+,\d+,", "ffprobe's CSV", "Run ffprobe with `-of json`."),
    (r"\A\s*#EXTM3U", "an M3U playlist", ""),
    (r"\A\s*FILE PROCESSING COMPLETE", "Comskip's list of advertisements", ""),
    (r"\A\s*<(?:!doctype html|html)", "a web page", "Give the JSON that the review page saves."),
]
_KODI_LINE = re.compile(r"#?[\d:.]+[ \t]+#?[\d:.]+(?:[ \t]+([0-3]))?")


def refuse_binary(head: bytes) -> None:
    for signature, name, remedy in _BINARY:
        if head.startswith(signature):
            raise not_read(name, remedy)


def refuse_text(text: str, path: Path) -> None:
    head = text[:HEAD_CHARACTERS]
    for signature, name, remedy in _TEXT:
        if re.search(signature, head, re.IGNORECASE | re.MULTILINE):
            raise not_read(name, remedy or _NO_CHAPTERS)
    if path.suffix.lower() == ".lrc":
        raise not_read("lyrics (LRC)")
    if _is_kodi_edl(head, path):
        raise not_read("Kodi's or MPlayer's EDL, a list of parts to skip")


def not_read(name: str, remedy: str = _NO_CHAPTERS) -> FormatError:
    return FormatError(f"scenecol does not read {name}. {remedy}")


def _is_kodi_edl(head: str, path: Path) -> bool:
    """Each line has a start, an end and an action from 0 to 3. Audacity's labels may count so."""
    whole_lines = head.split("\n")[: -1 if len(head) == HEAD_CHARACTERS else None]
    lines = [line.strip() for line in whole_lines if re.match(r"\s*#?\d", line)]
    matches = [_KODI_LINE.fullmatch(line) for line in lines]
    if not matches or not all(matches):
        return False
    actions = [match[1] for match in matches if match and match[1]]
    return path.suffix.lower() == ".edl" or (len(actions) == len(lines) and not count_rows(actions))
