"""Chapters for a YouTube description. They read back as a typed list."""

import logging
import math
from dataclasses import replace

from scenecol.formats.export import Export
from scenecol.support.text import one_line
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import best_spread
from scenecol.timeline.timecode import short_time
from scenecol.timeline.values import Chapter

log = logging.getLogger("scenecol")

# YouTube's rules for the chapters of a video, and for the length of its description.
MIN_CHAPTERS = 3
MIN_SECONDS = 10
MAX_CHARACTERS = 5000
# A description may not hold angle brackets, so they become angle quotation marks.
NO_ANGLE_BRACKETS = str.maketrans("<>", "\u2039\u203a")


def render(export: Export) -> str:
    result = export.segmentation
    kept = _merge_short_chapters(Export(_select_long_scenes(result)).chapters)
    text = ""
    for new_number, (old_number, chapter) in enumerate(kept.items(), 1):
        title = _title(chapter.title, old_number, new_number)
        text += f"{short_time(round(chapter.start))} {title}\n"
    if merged := len(export.chapters) - len(kept):
        has_count = result.selection is not None and result.selection.count is not None
        log.log(
            logging.WARNING if has_count else logging.INFO,
            f"{result.source}: merged {merged} of {len(export.chapters)} chapters, "
            f"because YouTube's minimum is {MIN_SECONDS} s.",
        )
    if len(kept) < MIN_CHAPTERS or len(text) > MAX_CHARACTERS:
        log.warning(
            f"{result.source}: YouTube needs {MIN_CHAPTERS} chapters or more in {MAX_CHARACTERS} "
            f"characters or fewer, and this list has {len(kept)} in {len(text)}. Try --count."
        )
    return text


def shared_scenes(result: Segmentation) -> Segmentation:
    """The scenes for all of a command's outputs: those chosen for YouTube, if as many fit."""
    selected = _select_long_scenes(result)
    return selected if len(selected.scenes) == len(result.scenes) else result


def _select_long_scenes(result: Segmentation) -> Segmentation:
    """If merging would leave fewer scenes than --count, choose again among long enough ones."""
    selection = result.selection
    if not (selection and selection.count and result.scores):
        return result
    chapters = Export(result).chapters
    if len(_merge_short_chapters(chapters)) == len(chapters):
        return result
    if result.scenes != result.select(selection).scenes:  # the caller has edited them
        return result
    cut_count = selection.count - 1
    min_length = selection.min_length or 0.0
    cuts = best_spread(result.shot_times, result.scores, cut_count, min_length, MIN_SECONDS)
    return result.with_scenes(cuts)


def _merge_short_chapters(chapters: list[Chapter]) -> dict[int, Chapter]:
    """The chapters whose starts remain, by their numbers. Lengths count in whole seconds."""
    film_end = math.floor(chapters[-1].end)
    kept = {1: replace(chapters[0], start=0)}
    last_start = 0
    for number, chapter in enumerate(chapters[1:], 2):
        start = round(chapter.start)
        if film_end - start < MIN_SECONDS:
            break
        if start - last_start < MIN_SECONDS:
            # The chapter before is short. A long one replaces it, unless it is the film's first.
            is_long = round(chapter.end) - start >= MIN_SECONDS
            if not is_long or len(kept) == 1:
                continue
            kept.popitem()
        kept[number] = chapter
        last_start = start
    return kept


def _title(title: str, old_number: int, new_number: int) -> str:
    """A default title, such as "Scene 4", is numbered again after merging."""
    noun, _, number = title.partition(" ")
    if noun in ("Scene", "Shot") and number == str(old_number):
        return f"{noun} {new_number}"
    return one_line(title).translate(NO_ANGLE_BRACKETS)
