"""The review page: one HTML file in which to correct scenes."""

import base64
import hashlib
import io
import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image

from scenecol import progress
from scenecol.errors import FilmError
from scenecol.formats.export import Export
from scenecol.media.film import Film
from scenecol.media.pictures import pictures_at, to_jpeg
from scenecol.media.quality import sharpness, small_grey
from scenecol.support.templates import render_template
from scenecol.support.text import one_line
from scenecol.timeline.records import to_record
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import Shot

log = logging.getLogger("scenecol")

Thumbnail = dict[str, str | float]

THUMBNAIL_SIZE = 256, 144
THUMBNAIL_QUALITY = 60


def render(export: Export) -> str:
    segmentation = export.segmentation
    record = to_record(segmentation)
    # Cuts are taken from the strongest down, so a higher threshold only drops some of these.
    at_zero = segmentation.select(Selection(threshold=0)).scenes if segmentation.scores else ()
    data = {
        "record": record,
        "key": hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16],
        "name": one_line(segmentation.source.stem),
        "film": _address(segmentation.source, export.destination),
        "candidates": [scene.first_shot for scene in at_zero[1:]],
        "thumbnails": _thumbnails(export),
    }
    title = one_line(segmentation.source.name)
    return render_template("formats/review/review.html", data=data, title=title)


def _address(film: Path, page: Path | None) -> str:
    """Relative, so that the page and the film can move together."""
    if page is None or page.absolute().anchor != film.absolute().anchor:
        return film.absolute().as_uri()
    relative = Path(os.path.relpath(film.resolve(), page.resolve().parent)).as_posix()
    return f"./{quote(os.fsencode(relative))}"


def _thumbnails(export: Export) -> list[Thumbnail]:
    if export.thumbnails:
        return [_thumbnail(Image.open(io.BytesIO(jpeg))) for jpeg in export.thumbnails()]
    try:
        film = Film.open(export.segmentation.source)
        frames, made = _cheap_frames(film, export.segmentation.shots), {}
        with progress.task("Thumbnails", len(frames)) as advance:
            for number, picture in pictures_at(film, frames, THUMBNAIL_SIZE[1]):
                made[number] = _thumbnail(picture)
                advance(1)
    except FilmError as error:
        log.warning(f"{error} The review page has no pictures.")
        return []
    return [made[frame] for frame in frames]


def _cheap_frames(film: Film, shots: Sequence[Shot]) -> list[int]:
    """Each shot's middle, or a keyframe of the shot, which costs only itself to decode.

    The opening quarter counts only after a hard cut, since it may otherwise still be fading in.
    """
    first, stop = np.array([(shot.start_frame, shot.end_frame) for shot in shots]).T
    is_cut = [bool(shot.transition and shot.transition.kind == "cut") for shot in shots]
    earliest, latest = np.where(is_cut, first, (3 * first + stop) // 4), (first + 3 * stop) // 4
    keyframes = film.sync_frame_before(latest)
    frames = np.where(keyframes >= earliest, keyframes, (first + stop) // 2)
    return frames.clip(max=film.frame_count - 1).tolist()


def _thumbnail(picture: Image.Image) -> Thumbnail:
    picture.thumbnail(THUMBNAIL_SIZE)
    jpeg = base64.b64encode(to_jpeg(picture, THUMBNAIL_QUALITY)).decode()
    return {"jpeg": jpeg, "sharpness": round(sharpness(small_grey(picture)), 3)}
