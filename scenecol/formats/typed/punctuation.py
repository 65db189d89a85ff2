"""The bullets and marks that people put around a time."""

import re

DELIMITERS = "\t;,|"
CELL_MARKS = (",", ";", "\t")  # the delimiters of a spreadsheet
DASHES = "\N{EN DASH}\N{EM DASH}-"  # The hyphen is last, so that these can close a [class].
# Longer runs of marks are not searched, which bounds the time that one line can take.
MAX_MARKS = 80

_TILDES = "~\N{FULLWIDTH TILDE}\N{WAVE DASH}"
# 0:00 - 1:00, 0:00 --> 1:00, 0:00 to 1:00
RANGE_MARK = re.compile(rf" *(?:--?>?|[→{_TILDES}{DASHES}]|\.\.|to|bis|until) *", re.IGNORECASE)

_CIRCLED = r"\u2139\u2460-\u24ff\u2776-\u2793"  # signs such as ①, which Unicode counts as text
_SYMBOL = rf"(?:[^\w©℗]|[_{_CIRCLED}])"  # A copyright sign is no bullet, since a year follows it.
_SECTION = r"(?:\.\d{1,3})*"  # the .2 of 1.2
_ORDINAL = rf"(?:\d{{1,4}}{_SECTION}|[a-zA-Z]|[ivxlIVXL]{{2,7}})(?=[.)\]])"  # 1. or a) or [iv]
CHAPTER_WORD = re.compile(r"(?i:chapter|ch\.|scene|shot|track|part|kapitel|chapitre|cap[ií]tulo)")
_NUMBER = rf"(?:{CHAPTER_WORD.pattern}\W{{0,2}})?\d{{1,6}}{_SECTION}"  # 01, or Chapter 1

# Symbols and an ordinal, as in `▶ (` or `3. [`. Either may be absent.
BULLET = re.compile(rf"{_SYMBOL}*+(?:{_ORDINAL}{_SYMBOL}++)?")
BULLET_OR_NUMBER = re.compile(rf"{_SYMBOL}*+(?:(?:{_NUMBER}|{_ORDINAL}){_SYMBOL}++)?")
OPENS_WITH_A_DIGIT = re.compile(r"\W*\d")
_DIGIT = re.compile(r"\d")
_LAST_SPACE = re.compile(r"\s(?=\S*$)")


def has_text(text: str) -> bool:
    return any(map(str.isalnum, text))


def has_digit(text: str) -> bool:
    return _DIGIT.search(text) is not None


def without_bullet(text: str) -> str:
    """Take off a bullet up to its last space, so that `- (Live)` keeps its bracket."""
    bullet = BULLET.match(text)
    space = bullet and _LAST_SPACE.search(bullet[0][:MAX_MARKS])
    return text[space.end() :] if space else text
