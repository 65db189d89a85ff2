"""Read the text files that people save, and clean their text for writing."""

import io
import logging
import re
from pathlib import Path

from scenecol.errors import FormatError

log = logging.getLogger("scenecol")

MIB = 1024**2
# A few short titles cannot tell one code page from another: with Windows-1251 among these, "Café"
# becomes "Cafй". So Windows-1252 is the only one, and its use is reported.
CODE_PAGE = "cp1252"
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", CODE_PAGE)
# Other alphabets show as runs of accented letters and signs, which Western words do not have.
_ACCENTED_OR_SIGN = r"[\xa1-\xaa\xac-\xba\xbc-\xff]"  # all of Latin-1's but « and »
_ONE_LETTER_REPEATED = r"(.)\1\1"  # as in the Estonian `jäääär`
_NOT_WESTERN = re.compile(rf"(?!{_ONE_LETTER_REPEATED}){_ACCENTED_OR_SIGN}{{4}}")

_CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f"  # all but the tab and the line feed
_NO_CHARACTERS = r"\ud800-\udfff\ufffe\uffff"
_UNWRITABLE = re.compile(f"[{_CONTROLS}{_NO_CHARACTERS}]")


def read_text(path: Path, max_bytes: int) -> str:
    """Return a file's text, without a byte-order mark and with each line ending in \\n."""
    return decode(read_bytes(path, max_bytes), path)


def read_bytes(path: Path, max_bytes: int) -> bytes:
    """Read a file or a pipe, and refuse one that is longer than `max_bytes`."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise FormatError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    if len(data) > max_bytes:
        limit = f"{max_bytes // MIB} MiB" if max_bytes >= MIB else f"{max_bytes:,} bytes"
        raise FormatError(f"{path}: is over {limit}, the limit for such a file. Make it shorter.")
    return data


def decode(data: bytes, origin: object) -> str:
    """Turn bytes into text. `origin` names the file in messages."""
    import chardet

    guess = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, compat_names=False
    )
    encoding = guess["encoding"] or "utf-8"
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError as error:
        raise FormatError(
            f"{origin}: is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8."
        ) from error
    if encoding == CODE_PAGE and _NOT_WESTERN.search(text):
        raise FormatError(f"{origin}: is in a code page other than Windows-1252. Save it as UTF-8.")
    if encoding == CODE_PAGE and not text.isascii():
        log.info(f"{origin}: is read as Windows-1252. If letters look wrong, save it as UTF-8.")
    return text


def plain(text: str) -> str:
    """Drop blank lines, and the control characters that XML forbids and terminals obey."""
    lines = (_UNWRITABLE.sub("", line).strip() for line in text.splitlines())
    return "\n".join(filter(None, lines))


def one_line(text: str) -> str:
    """Make text plain, and join its lines with spaces."""
    return plain(text).replace("\n", " ")


def with_bom_unless_ascii(text: str) -> str:
    """Mark UTF-8 for mkvmerge and Excel, which otherwise assume the locale's character set."""
    return text if text.isascii() else f"\ufeff{text}"
