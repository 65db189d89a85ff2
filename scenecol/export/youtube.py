"""Chapters for a YouTube description. They read back as a typed list."""

import logging
import math

from scenecol.export.listing import Listing, one_line
from scenecol.timecode import short_time

log = logging.getLogger("scenecol")

MIN_CHAPTERS = 3
MIN_SECONDS = 10
MAX_CHARACTERS = 5000
NO_ANGLE_BRACKETS = str.maketrans("<>", "\u2039\u203a")


def render(listing: Listing) -> str:
    first, *others = listing.chapters
    film_end = math.floor(listing.segmentation.duration)
    kept = [(0, first.title)]
    for chapter in others:
        start = round(chapter.start)
        if film_end - start < MIN_SECONDS:
            break
        if start - kept[-1][0] >= MIN_SECONDS:
            kept.append((start, chapter.title))
        elif len(kept) > 1 and round(chapter.end) - start >= MIN_SECONDS:
            kept[-1] = (start, chapter.title)  # the short chapter gives way, not the long one
    text = "".join(
        f"{short_time(start)} {one_line(title).translate(NO_ANGLE_BRACKETS)}\n"
        for start, title in kept
    )
    source = listing.segmentation.source
    if merged := len(listing.chapters) - len(kept):
        log.info(f"{source}: merged {merged} chapters under YouTube's minimum of {MIN_SECONDS} s.")
    if len(kept) < MIN_CHAPTERS or len(text) > MAX_CHARACTERS:
        log.warning(
            f"{source}: YouTube needs {MIN_CHAPTERS} chapters or more in {MAX_CHARACTERS} "
            f"characters or fewer, and this list has {len(kept)} in {len(text)}. Try --count."
        )
    return text
