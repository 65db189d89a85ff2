"""Read what a column's name, or the lines above a typed list, say of the times under them."""

import re
import unicodedata
from typing import Literal, NamedTuple

from scenecol.formats.typed.lines import Line
from scenecol.formats.typed.punctuation import DELIMITERS, has_digit, has_text
from scenecol.formats.typed.rows import Row
from scenecol.formats.typed.times import Notation

# From the best source of starts to the worst. `time` is likely a start, but does not say so.
Role = Literal["start", "time", "end", "length"]

HEADING_WITHIN_LINES = 50
MAX_NAME_CHARACTERS = 60
MAX_LINE_CHARACTERS = 200
MAX_JOINED_WORDS = 3
SPLIT_TIME = "spreads a time over several columns. Join them, as in 1:30."


class Heading(NamedTuple):
    """What the times under a name are, and what their bare numbers count.

    The unit is one of `_UNITS` or `_CLOCK_FORMS`, `other` if it is unknown to us, or empty.
    """

    role: Role = "time"
    unit: str = ""

    @property
    def leaves_unit_open(self) -> bool:
        return self.unit in ("", "time")


def fold(text: str) -> str:
    """Drop letter case, accents and full-width forms."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


_VOCABULARY = {
    "length": "length len duration dur runtime dauer länge laufzeit durée longueur duración durata "
    "duração duur lengte längd długość длительность 时长 長さ デュレーション",
    "end": "end ending stop last out to until finish ende bis fin sortie final salida fine fim "
    "eind einde slut koniec конец 结束 終了 アウト",
    "start": "start starting begin beginning first from in onset anfang beginn von début entrée "
    "inicio entrada inizio początek начало 开始 開始 イン",
    "frames": "frame fotograma",
    "milliseconds": "ms msec milli millisecond millisekunden milliseconde milisegundo мс",
    "hours": "h hh hr hour std stunden heure hora",
    "minutes": "m mm min minute minuten minuto minuti minuty мин минуты 分 分钟",
    "seconds": "s ss sec second sek sekunde sekunden seconde seconden seg segundo secondi сек "
    "секунды 秒",
    "time": "t time timestamp timecode tc stamp zeit zeitstempel temps tiempo tempo tijd tid czas "
    "время 时间 時間",
    "place": "boundary boundaries cut cue position offset",
    "count": "number no nr index id",
    "filler": "scene shot chapter break track marker segment record source point code video film "
    "of the are and ff de di en kapitel chapitre capítulo",
}
_MEANINGS = {word: key for key, words in _VOCABULARY.items() for word in fold(words).split()}
# Where a name fits several of a kind, the first wins: `Length from start`, `Time in frames`.
_ROLES: tuple[Role, ...] = ("length", "end", "start")
_UNITS = ("frames", "milliseconds", "hours", "minutes", "seconds", "time")
_CLOCK_FORMS = {
    "hh:mm:ss": re.compile(r"hh?\W+mm?\W+ss?"),
    "mm:ss:ff": re.compile(r"mm?\W+ss?\W+ff?"),
    "mm:ss": re.compile(r"m(m|in)?[:.]s(s|ec)?"),
    "hh:mm": re.compile(r"hh?[:.]m(m|in)?"),
}
_TITLE_WORDS = fold(
    "title titel titre título titolo tytuł название заголовок 标题 タイトル name nom naam nazwa 名 "
    "label topic song description beschreibung descrip descri 説明 note comment text"
).split()
_NOUNS = fold("chapter scene kapitel szene chapitre capítulo escena track segment marker").split()
_ROW_NUMBER_NAMES = {"#", "no", "nr", "id", "index", "shot", "-", "|"}

_WORD = re.compile(r"[^\W\d_]+")
_BRACKETED = re.compile(r"[(\[][^)\]]*")
_CLOSING_UNIT = re.compile(r"(?:\bin |[(\[]|units?: )([a-z:.]{2,15})\W*$", re.IGNORECASE)
_SPACED_NAME = re.compile(
    r"[^\s(\[]+"  # Start
    r"(?: (?:in \w+|time|frame)\b)?"  # Start time, Start in seconds
    r"(?: ?[(\[][^)\]]*.)?",  # Start (min)
    re.IGNORECASE,
)


def read_heading(name: str) -> Heading | None:
    """Read a name such as `Start`, `end_frame` or `Dauer (min)`. None means that it is no time."""
    if len(name) > MAX_NAME_CHARACTERS or has_digit(_BRACKETED.sub("", name)):
        return None
    name = fold(name)
    words, _, remark = re.sub(r"[\[{]", "(", name).partition("(")
    meanings = _meanings(words)
    with_remark = meanings | _meanings(remark)
    if "unknown" in meanings or with_remark <= {"filler", "count", "unknown"}:  # Scene
        return None
    if "count" in meanings and "frames" not in meanings:  # `Cue No.`, but not `Frame No.`
        return None
    role: Role = next((role for role in _ROLES if role in meanings), "time")
    unit = next((unit for unit in _UNITS if unit in with_remark), "")
    if unit in ("", "time") and ("unknown" in with_remark or "%" in remark):  # Start (samples)
        return Heading(role, "other")
    forms = (form for form, pattern in _CLOCK_FORMS.items() if pattern.search(name))
    return Heading(role, next(forms, unit))


def _meanings(text: str) -> set[str]:
    meanings = set()
    for word in _WORD.findall(text):
        meanings.update(_split_word(word, MAX_JOINED_WORDS) or ["unknown"])
    return meanings


def _split_word(letters: str, max_words: int) -> list[str]:
    """The meanings of the words that are run together in `startframe` or `Startzeit`."""
    for word in (letters, letters.removesuffix("s")):
        if word in _MEANINGS:
            return [_MEANINGS[word]]
    if max_words == 1:
        return []
    for cut in range(2, len(letters) - 1):
        if letters[:cut] in _MEANINGS and (rest := _split_word(letters[cut:], max_words - 1)):
            return [_MEANINGS[letters[:cut]], *rest]
    return []


def stated_unit(text: str) -> str:
    """Find the unit in `frames`, `Our scenes (minutes)` or `All times are in minutes.`"""
    heading = read_heading(text)
    if not heading and (closing := _CLOSING_UNIT.search(text[-MAX_LINE_CHARACTERS:])):
        heading = read_heading(closing[1])
    if not heading or heading.leaves_unit_open or heading.unit == "other":
        return ""
    return heading.unit


def title_rank(name: str) -> int | None:
    """How readily a column of this name is taken for the titles: 0 is first, and None is never."""
    name = fold(name[:MAX_NAME_CHARACTERS]).strip()
    if name in _NOUNS:
        return len(_TITLE_WORDS)
    return next((rank for rank, word in enumerate(_TITLE_WORDS) if word in name), None)


def names_a_title(name: str) -> bool:
    return title_rank(name) is not None


def heading_above(first: Row, lines: list[Line]) -> Heading:
    """What the lines above a list's first row say of its times. The nearest unit counts."""
    above = lines[: lines.index(first.line)][-HEADING_WITHIN_LINES:]
    if not above:
        return Heading()
    heading = _nearest_heading(above[-1], first)
    if not heading.leaves_unit_open:
        return heading
    units = filter(None, (stated_unit(line.text) for line in reversed(above)))
    return Heading(heading.role, next(units, heading.unit))


def _nearest_heading(line: Line, first: Row) -> Heading:
    heading = read_heading(line.text) or _first_of_spaced_names(line)
    if heading and heading.role in ("end", "length"):
        if len(first.times) > 1 and first.start.notation == first.times[1].notation:
            raise line.error("names the start last, or not at all. Put it first.")  # End  Start
        if first.start.value == 0:  # `The End` above `0:00 Opening` is the film's title.
            heading = None
    if not heading and first.start.notation == Notation.NUMBER and _has_same_cells(line, first):
        # Bare numbers under a name that we do not know could count anything.
        raise line.error("names no column of times. Head one with `Start (s)` or `Start frame`.")
    return heading or Heading()


def _first_of_spaced_names(line: Line) -> Heading | None:
    """Read a header whose names are separated by spaces, such as `Title  Start (min)  End`."""
    headings = []
    for name in _SPACED_NAME.findall(line.text[:MAX_LINE_CHARACTERS]):
        if heading := read_heading(name):
            headings.append(heading)
        elif not names_a_title(name) and name.lower().rstrip(".") not in _ROW_NUMBER_NAMES:
            return None
    parts = {each.unit for each in headings if each.role == "time" and not each.leaves_unit_open}
    if len(parts) > 1:  # Min  Sec  Title
        raise line.error(SPLIT_TIME)
    return headings[0] if headings else None


def _has_same_cells(line: Line, row: Row) -> bool:
    """Whether a line is split as the row is, and so is its header: `Perc;Cím` above `0;Opening`."""
    for delimiter in DELIMITERS:
        _, _, rest = line.text.partition(delimiter)
        is_sentence = delimiter in ";," and f"{delimiter} " in line.text
        has_as_many = line.text.count(delimiter) == row.line.text.count(delimiter)
        if has_as_many and has_text(rest) and not is_sentence:
            return True
    return False
