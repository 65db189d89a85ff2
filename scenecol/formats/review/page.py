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
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.selection import Selection
from scenecol.timeline.values import Shot

log = logging.getLogger("scenecol")

Thumbnail = dict[str, str | float]

THUMBNAIL_SIZE = 256, 144
THUMBNAIL_QUALITY = 60


def render(export: Export) -> str:
    result = export.segmentation
    record = to_record(result)
    data = {
        "record": record,
        # The browser keeps unsaved edits under this key.
        "key": hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16],
        "name": one_line(result.source.stem),
        "film": _film_url(result.source, export.destination),
        "candidates": _candidate_shots(result),
        "thumbnails": _thumbnails(export),
    }
    title = one_line(result.source.name)
    return render_template("formats/review/review.html", data=data, title=title)


def _film_url(film: Path, page: Path | None) -> str:
    """Relative where possible, so that the page and the film can move together."""
    if page is None or page.absolute().anchor != film.absolute().anchor:
        return film.absolute().as_uri()
    relative = Path(os.path.relpath(film.resolve(), page.resolve().parent)).as_posix()
    return f"./{quote(os.fsencode(relative))}"


def _candidate_shots(result: Segmentation) -> list[int]:
    """The shots that start a new scene at a threshold of 0.

    Cuts are taken from the strongest down, so a higher threshold only drops some of these.
    """
    if not result.scores:
        return []
    scenes = result.select(Selection(threshold=0)).scenes
    return [scene.first_shot for scene in scenes[1:]]


def _thumbnails(export: Export) -> list[Thumbnail]:
    """One for each shot, or none if the film cannot be read."""
    if export.thumbnails:
        return [_thumbnail(Image.open(io.BytesIO(jpeg))) for jpeg in export.thumbnails()]
    by_frame = {}
    try:
        film = Film.open(export.segmentation.source)
        frames = _thumbnail_frames(film, export.segmentation.shots)
        with progress.task("Thumbnails", len(frames)) as advance:
            for frame, picture in pictures_at(film, frames, THUMBNAIL_SIZE[1]):
                by_frame[frame] = _thumbnail(picture)
                advance(1)
    except FilmError as error:
        log.warning(f"{error} The review page has no pictures.")
        return []
    return [by_frame[frame] for frame in frames]


def _thumbnail_frames(film: Film, shots: Sequence[Shot]) -> list[int]:
    """A sync frame of each shot, which costs only itself to decode, or else the shot's middle.

    A shot's last quarter may be fading out, and so is avoided. So is its first quarter, unless the
    shot opens on a hard cut.
    """
    starts = np.array([shot.start_frame for shot in shots])
    lengths = np.array([shot.end_frame - shot.start_frame for shot in shots])
    opens_on_cut = [shot.transition is not None and shot.transition.kind == "cut" for shot in shots]
    earliest = np.where(opens_on_cut, starts, starts + lengths // 4)
    latest = starts + 3 * lengths // 4
    sync_frames = film.sync_frame_before(latest)
    frames = np.where(sync_frames >= earliest, sync_frames, starts + lengths // 2)
    return frames.clip(max=film.frame_count - 1).tolist()


def _thumbnail(picture: Image.Image) -> Thumbnail:
    picture.thumbnail(THUMBNAIL_SIZE)
    jpeg = base64.b64encode(to_jpeg(picture, THUMBNAIL_QUALITY)).decode()
    return {"jpeg": jpeg, "sharpness": round(sharpness(small_grey(picture)), 3)}
