"""Chapters for a YouTube description. They read back as a typed list."""

import logging
import math
import re

from scenecol.formats.export import Export, Row
from scenecol.support.text import one_line
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import best_spread
from scenecol.timeline.timecode import short_time

log = logging.getLogger("scenecol")

MIN_CHAPTERS = 3
MIN_SECONDS = 10
MAX_CHARACTERS = 5000
NO_ANGLE_BRACKETS = str.maketrans("<>", "\u2039\u203a")


def render(export: Export) -> str:
    asked, source = len(export.chapters), export.segmentation.source
    kept = _long_enough(Export(_chosen_again(export.segmentation)))
    text = "".join(
        f"{short_time(round(chapter.start))} {_title(chapter, number)}\n"
        for number, chapter in enumerate(kept, 1)
    )
    if merged := asked - len(kept):
        was_counted = _asked_count(export.segmentation) is not None
        log.log(
            logging.WARNING if was_counted else logging.INFO,
            f"{source}: merged {merged} of {asked} chapters, "
            f"because YouTube's minimum is {MIN_SECONDS} s.",
        )
    if len(kept) < MIN_CHAPTERS or len(text) > MAX_CHARACTERS:
        log.warning(
            f"{source}: YouTube needs {MIN_CHAPTERS} chapters or more in {MAX_CHARACTERS} "
            f"characters or fewer, and this list has {len(kept)} in {len(text)}. Try --count."
        )
    return text


def shared_scenes(segmentation: Segmentation) -> Segmentation:
    """The scenes for outputs that are written with a YouTube list: its own, if it has as many."""
    chosen = _chosen_again(segmentation)
    return chosen if len(chosen.scenes) == len(segmentation.scenes) else segmentation


def _asked_count(segmentation: Segmentation) -> int | None:
    return segmentation.selection.count if segmentation.selection else None


def _chosen_again(segmentation: Segmentation) -> Segmentation:
    """Where merging would fall short of a count, choose as many scenes that need no merging."""
    selection, scores = segmentation.selection, segmentation.scores
    if not (selection and selection.count and scores):
        return segmentation
    if len(_long_enough(Export(segmentation))) == len(segmentation.scenes):
        return segmentation
    if segmentation.scenes != segmentation.select(selection).scenes:  # the caller has edited them
        return segmentation
    wanted, min_length = selection.count - 1, selection.min_length or 0.0
    cuts = best_spread(segmentation.shot_times, scores, wanted, min_length, MIN_SECONDS)
    return segmentation.with_scenes(cuts)


def _long_enough(export: Export) -> list[Row]:
    """The chapters that remain when each short one is merged into a neighbour."""
    first, *others = export.chapters
    film_end = math.floor(export.segmentation.duration)
    kept = [first._replace(start=0)]
    for chapter in others:
        start = round(chapter.start)
        if film_end - start < MIN_SECONDS:
            break
        if start - round(kept[-1].start) >= MIN_SECONDS:
            kept.append(chapter)
        elif len(kept) > 1 and round(chapter.end) - start >= MIN_SECONDS:
            kept[-1] = chapter  # the short chapter gives way, not the long one
    return kept


def _title(chapter: Row, number: int) -> str:
    """A default title, which only gives the chapter's place, takes its place in this list."""
    if default := re.fullmatch(rf"(Scene|Shot) {chapter.number}", chapter.title):
        return f"{default[1]} {number}"
    return one_line(chapter.title).translate(NO_ANGLE_BRACKETS)
