"""FFMETADATA, for `ffmpeg -i film -i chapters.ffmeta -map_chapters 1`."""

import re
from collections.abc import Iterator
from fractions import Fraction

from scenecol.formats.entries import Entry, bad_line
from scenecol.formats.export import Export

SIGNATURE = re.compile(r"^(;FFMETADATA|\[CHAPTER\])", re.IGNORECASE | re.MULTILINE)
_LINE = re.compile(r"((?:[^\\\n]|\\.?)*+)\n?", re.DOTALL)
# `ffprobe -show_chapters` prints the same sections, with two keys of its own.
_FFPROBE_KEYS = {"time_base": "timebase", "tag:title": "title"}


def render(export: Export) -> str:
    text = ";FFMETADATA1\n"
    for chapter in export.chapters:
        # FFmpeg joins the next line to one that ends in a backslash, even an escaped one.
        title = re.sub(r"[=;#\\\n]", r"\\\g<0>", chapter.title.rstrip("\\\n "))
        start, end = round(chapter.start * 1000), round(chapter.end * 1000)
        text += f"[CHAPTER]\nTIMEBASE=1/1000\nSTART={start}\nEND={end}\ntitle={title}\n"
    return text


def read(text: str) -> Iterator[Entry]:
    sections: list[tuple[int, str, dict[str, str]]] = [(1, "", {})]
    number = 1
    for line in _LINE.findall(text):
        key, _, value = line.partition("=")
        if key.strip().startswith("["):
            sections.append((number, key.strip().upper(), {}))
        else:
            key = key.strip().lower()
            sections[-1][2][_FFPROBE_KEYS.get(key, key)] = re.sub(r"(?s)\\(.)", r"\1", value)
        number += 1 + line.count("\n")
    for number, name, fields in sections:
        if name == "[CHAPTER]":
            yield _entry(number, fields)


def _entry(number: int, fields: dict[str, str]) -> Entry:
    try:
        base = Fraction(*map(int, fields.get("timebase", "1/1000000000").split("/", 1)))
        start = f"{float(int(fields['start']) * base):.9f}"
        end = f"{float(int(fields['end']) * base):.9f}" if "end" in fields else ""
    except (KeyError, ValueError, ArithmeticError) as error:
        raise bad_line(
            number, "the chapter's times cannot be read. Write TIMEBASE=1/1000, then START=62500."
        ) from error
    return Entry(f"line {number}", start, end, fields.get("title", ""))
