"""What a column's name, or the line above a typed list, says of the times under it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Literal, NamedTuple

Role = Literal["start", "time", "end", "length"]


class Heading(NamedTuple):
    """The role `time` is most likely a start. A unit of `other` is one that we do not know."""

    role: Role = "time"
    unit: str = ""


def fold(text: str) -> str:
    """Drop letter case, accents and full-width forms."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


# In the order in which they win, when a name holds several: `End time`, `Length in frames`.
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
_KINDS = {word: kind for kind, words in _VOCABULARY.items() for word in fold(words).split()}
_ROLES: tuple[Role, ...] = ("length", "end", "start")
_UNITS = ("frames", "milliseconds", "hours", "minutes", "seconds", "time")
_CLOCK_FORMS = {
    "clock": r"hh?\W+mm?\W+ss?",
    "mm:ss:ff": r"mm?\W+ss?\W+ff?",
    "mm:ss": r"m(m|in)?[:.]s(s|ec)?",
    "hh:mm": r"hh?[:.]m(m|in)?",
}
_TITLE_WORDS = fold(
    "title titel titre título titolo tytuł название заголовок 标题 タイトル name nom naam nazwa 名 "
    "label topic song description beschreibung descrip descri 説明 note comment text"
).split()
_NOUNS = fold("chapter scene kapitel szene chapitre capítulo escena track segment marker").split()
_BRACKETED = re.compile(r"[(\[][^)\]]*")
MAX_NAME_LENGTH = 60
MAX_JOINED_WORDS = 3


def describe(name: str) -> Heading | None:
    """Read a name such as `Start`, `end_frame` or `Dauer (min)`. None means that it is no time."""
    if len(name) > MAX_NAME_LENGTH or any(map(str.isdecimal, _BRACKETED.sub("", name))):
        return None
    name = fold(name)
    outside, _, bracketed = re.sub(r"[\[{]", "(", name).partition("(")
    kinds, remark = list(_kinds(outside)), list(_kinds(bracketed))
    has_odd_remark = None in remark or "%" in bracketed
    if None in kinds or (not {*kinds, *remark} - {"filler", "count", None}):
        return None
    if "count" in kinds and "frames" not in kinds:
        return None
    role: Role = next((role for role in _ROLES if role in kinds), "time")
    forms = (form for form, spelling in _CLOCK_FORMS.items() if re.search(spelling, name))
    units = [unit for unit in _UNITS if unit in kinds or unit in remark]
    if has_odd_remark and units in ([], ["time"]):
        return Heading(role, "other")
    return Heading(role, next(forms, units[0] if units else ""))


def stated_unit(text: str) -> str:
    """Find the unit in `frames`, `Our scenes (minutes)` or `All times are in minutes.`"""
    remark = re.search(r"(?:\bin |[(\[]|units?: )([a-z:.]{2,15})\W*$", text[-100:], re.IGNORECASE)
    found = describe(text) or (remark and describe(remark[1]))
    return found.unit if found and found.unit not in ("", "time", "other") else ""


def is_title(name: str) -> bool:
    return title_rank(name) is not None


def title_rank(name: str) -> int | None:
    """How readily a column of this name is taken for the titles: 0 is first, and None is never."""
    name = fold(name[:MAX_NAME_LENGTH]).strip()
    if name in _NOUNS:
        return len(_TITLE_WORDS)
    return next((rank for rank, word in enumerate(_TITLE_WORDS) if word in name), None)


def _kinds(text: str) -> Iterator[str | None]:
    for word in re.findall(r"[^\W\d_]+", text):
        kinds = _split(word, MAX_JOINED_WORDS)
        yield from kinds
        if not kinds:
            yield None


def _split(letters: str, most: int) -> list[str]:
    """The kinds of the words that are run together in `startframe` or `Startzeit`."""
    if kind := _KINDS.get(letters) or (len(letters) > 2 and _KINDS.get(letters.removesuffix("s"))):
        return [kind]
    for cut in range(2, len(letters) - 1) if most > 1 else ():
        if letters[:cut] in _KINDS and (rest := _split(letters[cut:], most - 1)):
            return [_KINDS[letters[:cut]], *rest]
    return []
