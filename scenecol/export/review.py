"""The review page: one HTML file in which to correct scenes. Its parts are in page/."""

import base64
import hashlib
import io
import json
import logging
import os
from pathlib import Path
from urllib.parse import quote

import jinja2
import numpy as np
from PIL import Image

from scenecol import progress
from scenecol.errors import FilmError
from scenecol.export.listing import Listing, one_line
from scenecol.records import to_record
from scenecol.scenes import Selection
from scenecol.timeline import Segmentation

log = logging.getLogger("scenecol")

THUMBNAIL_SIZE = 256, 144
THUMBNAIL_QUALITY = 60


def render(listing: Listing) -> str:
    segmentation = listing.segmentation
    record = to_record(segmentation)
    # Cuts are taken from the strongest down, so a higher threshold only drops some of these.
    at_zero = segmentation.select(Selection(threshold=0)).scenes if segmentation.scores else ()
    data = {
        "record": record,
        "key": hashlib.sha256(json.dumps(record).encode()).hexdigest()[:16],
        "name": one_line(segmentation.source.stem),
        "film": _address(segmentation.source, listing.destination),
        "candidates": [scene.first_shot for scene in at_zero[1:]],
        "best": [int(shot) for shot in listing.best_shots],
        "thumbnails": _thumbnails(listing),
    }
    loader = jinja2.PackageLoader("scenecol.export", "page")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("review.html")
    return template.render(data=data, title=one_line(segmentation.source.name)) + "\n"


def _address(film: Path, page: Path | None) -> str:
    """Relative, so that the page and the film can move together."""
    if page is None or page.absolute().anchor != film.absolute().anchor:
        return film.absolute().as_uri()
    relative = Path(os.path.relpath(film.resolve(), page.resolve().parent)).as_posix()
    return f"./{quote(os.fsencode(relative))}"


def _thumbnails(listing: Listing) -> list[str]:
    if listing.thumbnails:
        return [_encoded(Image.open(io.BytesIO(jpeg))) for jpeg in listing.thumbnails()]
    try:
        return _from_the_film(listing.segmentation)
    except FilmError as error:
        log.warning(f"{error} The review page has no pictures.")
        return []


def _from_the_film(segmentation: Segmentation) -> list[str]:
    """Show each shot's middle, or a keyframe near it, which costs one frame to decode."""
    from scenecol.media.film import Film
    from scenecol.media.pictures import pictures_at

    film = Film.open(segmentation.source)
    starts, ends = np.array([(shot.start_frame, shot.end_frame) for shot in segmentation.shots]).T
    middles, keyframes = np.minimum((starts + ends) // 2, film.frame_count - 1), film.entry_frames
    before = keyframes[keyframes.searchsorted(middles, "right") - 1]
    frames = np.where(before >= (3 * starts + ends) // 4, before, middles).tolist()
    encoded = {}
    with progress.task("Thumbnails", len(frames)) as advance:
        for number, picture in pictures_at(film, frames, THUMBNAIL_SIZE[1]):
            encoded[number] = _encoded(picture)
            advance(1)
    return [encoded[frame] for frame in frames]


def _encoded(picture: Image.Image) -> str:
    picture.thumbnail(THUMBNAIL_SIZE)
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=THUMBNAIL_QUALITY, optimize=True)
    return base64.b64encode(jpeg.getvalue()).decode()
