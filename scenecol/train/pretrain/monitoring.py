"""What a user can look at while pretraining runs: curves, and queries beside their keys."""

import io
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from scenecol.library.film import StoredFilm
from scenecol.support.files import write_bytes
from scenecol.timeline.material import MIDDLE_KEYFRAME

CURVES_FILE = "events.out.tfevents.0"
PAIRS_FILE = "keys-{modality}.jpg"

PAIRS_ACROSS = 3
# The layout of the sheet of pairs, in pixels.
TILE_WIDTH = 224
TILE_HEIGHT = 126
MARGIN = 18
CAPTION_TOP = 4
MAX_NAME_LETTERS = 40


class Pair(NamedTuple):
    film: StoredFilm
    query_shot: int
    key_shot: int


def add_to_curves(folder: Path, modality: str, step: int, values: Mapping[str, float]) -> None:
    """Append TensorBoard scalars. Its own writer would meet a full disk in another thread."""
    summary = Summary()
    for name, value in values.items():
        summary.value.add(tag=f"{modality}/{name}", simple_value=value)
    event = Event(wall_time=time.time(), step=step, summary=summary)
    # A full disk is reported when the next checkpoint meets it.
    with suppress(OSError), (folder / CURVES_FILE).open("ab") as file:
        RecordWriter(file).write(event.SerializeToString())


def draw_pairs(folder: Path, modality: str, pairs: Sequence[Pair]) -> None:
    """Write a sheet that shows each query on the left of its key."""
    cell_width = 2 * TILE_WIDTH + MARGIN
    cell_height = TILE_HEIGHT + 2 * MARGIN
    row_count = math.ceil(len(pairs) / PAIRS_ACROSS)
    sheet = Image.new("RGB", (PAIRS_ACROSS * cell_width + MARGIN, row_count * cell_height), "white")
    for number, (film, query_shot, key_shot) in enumerate(pairs):
        row, column = divmod(number, PAIRS_ACROSS)
        left = MARGIN + column * cell_width
        top = row * cell_height
        caption = f"{film.name[:MAX_NAME_LETTERS]}: query {query_shot}, key {key_shot}"
        ImageDraw.Draw(sheet).text((left, top + CAPTION_TOP), caption, "black")
        sheet.paste(_tile(film, query_shot), (left, top + MARGIN))
        sheet.paste(_tile(film, key_shot), (left + TILE_WIDTH, top + MARGIN))
    jpeg = io.BytesIO()
    sheet.save(jpeg, "JPEG", quality=85)
    write_bytes(folder / PAIRS_FILE.format(modality=modality), jpeg.getvalue())


def _tile(film: StoredFilm, shot: int) -> Image.Image:
    assert film.keyframes is not None
    jpeg = film.keyframes.jpeg(shot, MIDDLE_KEYFRAME)
    picture = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    return ImageOps.pad(picture, (TILE_WIDTH, TILE_HEIGHT))
