"""FFMETADATA, for `ffmpeg -i film -i chapters.ffmeta -map_chapters 1`."""

import re
from fractions import Fraction

from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.export import Export

SIGNATURE = re.compile(r"^(;FFMETADATA|\[CHAPTER\])", re.IGNORECASE | re.MULTILINE)
_NEEDS_ESCAPE = re.compile(r"[=;#\\\n]")
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
# A line runs on past a line break that is escaped.
_LINE = re.compile(r"((?:[^\\\n]|\\.?)*+)\n?", re.DOTALL)
# `ffprobe -show_chapters` prints the same sections, with two keys of its own.
_FFPROBE_KEYS = {"time_base": "timebase", "tag:title": "title"}


def render(export: Export) -> str:
    text = ";FFMETADATA1\n"
    for chapter in export.chapters:
        # FFmpeg joins the next line to one that ends in a backslash, even an escaped one.
        title = _NEEDS_ESCAPE.sub(r"\\\g<0>", chapter.title.rstrip("\\\n "))
        start, end = round(chapter.start * 1000), round(chapter.end * 1000)
        text += f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={end}\ntitle={title}\n"
    return text


def read(text: str) -> list[Entry]:
    chapters: dict[int, dict[str, str]] = {}  # each one's fields, by the number of its first line
    section: dict[str, str] = {}
    number = 1
    for line in _LINE.findall(text):
        key, _, value = line.partition("=")
        key = key.strip().lower()
        if key.startswith("["):
            section = {}
            if key == "[chapter]":
                chapters[number] = section
        else:
            section[_FFPROBE_KEYS.get(key, key)] = _ESCAPED.sub(r"\1", value)
        number += 1 + line.count("\n")
    return [_entry(number, fields) for number, fields in chapters.items()]


def _entry(number: int, fields: dict[str, str]) -> Entry:
    try:
        terms = fields.get("timebase", "1/1000000000").split("/", 1)  # FFmpeg's default
        time_base = Fraction(*map(int, terms))
        start = _seconds(fields["start"], time_base)
        end = _seconds(fields["end"], time_base) if "end" in fields else ""
    except (KeyError, ValueError, ArithmeticError) as error:
        raise bad_line(
            number, "the chapter's times cannot be read. Write TIMEBASE=1/1000, then START=62500."
        ) from error
    return Entry(f"line {number}", start, end, fields.get("title", ""))


def _seconds(ticks: str, time_base: Fraction) -> str:
    return f"{float(int(ticks) * time_base):.9f}"
