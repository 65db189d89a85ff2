"""What a user can look at while pretraining runs."""

import io
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from scenecol.library.film import StoredFilm
from scenecol.support.files import write_bytes

CURVES = "events.out.tfevents.0"
PAIRS = "keys-{}.jpg"
TILE = (224, 126)
PAIRS_ACROSS = 3
MARGIN = 18


def add_to_curves(folder: Path, step: int, values: Mapping[str, float]) -> None:
    """Append TensorBoard scalars. Its own writer would meet a full disk in another thread."""
    summary = Summary(value=[Summary.Value(tag=k, simple_value=v) for k, v in values.items()])
    event = Event(wall_time=time.time(), step=step, summary=summary)
    # A full disk is reported when the next checkpoint meets it.
    with suppress(OSError), (folder / CURVES).open("ab") as file:
        RecordWriter(file).write(event.SerializeToString())


def draw_pairs(path: Path, pairs: Sequence[tuple[StoredFilm, int, int]]) -> None:
    """Draw each film's query shot on the left of its key."""
    width, height = 2 * TILE[0] + MARGIN, TILE[1] + 2 * MARGIN
    rows = -(-len(pairs) // PAIRS_ACROSS)
    sheet = Image.new("RGB", (PAIRS_ACROSS * width + MARGIN, rows * height), "white")
    for number, (film, query, key) in enumerate(pairs):
        assert film.keyframes is not None
        left, top = MARGIN + number % PAIRS_ACROSS * width, number // PAIRS_ACROSS * height
        caption = f"{film.name[:40]}: query {query}, key {key}"
        ImageDraw.Draw(sheet).text((left, top + 4), caption, "black")
        for side, shot in enumerate((query, key)):
            picture = Image.open(io.BytesIO(film.keyframes.jpeg(shot, 1)), formats=["JPEG"])
            sheet.paste(ImageOps.pad(picture, TILE), (left + side * TILE[0], top + MARGIN))
    jpeg = io.BytesIO()
    sheet.save(jpeg, "JPEG", quality=85)
    write_bytes(path, jpeg.getvalue())
