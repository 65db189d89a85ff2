"""The contact sheet: a summary's frames in one picture, with their times."""

import io
import math
import unicodedata
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from scenecol.timeline.timecode import short_time

WIDTH, GAP, HEADING, CAPTION = 1920, 10, 54, 26
PAPER, INK, SOFT_INK = "#16171b", "#ececf0", "#a5a6b0"


def contact_sheet(name: str, duration: float, frames: Sequence[tuple[float, bytes]]) -> Image.Image:
    """Lay out (seconds, JPEG) pairs of one shape in a grid that is a little wider than tall."""
    pictures = [Image.open(io.BytesIO(jpeg)) for _, jpeg in frames]
    aspect = pictures[0].width / pictures[0].height if pictures else 1
    columns = max(3, math.ceil(math.sqrt(2.1 * len(pictures) / aspect)))
    width = (WIDTH - GAP) // columns - GAP
    height = min(max(round(width / aspect), 1), WIDTH)
    rows = math.ceil(len(pictures) / columns)

    sheet = Image.new("RGB", (WIDTH, HEADING + rows * (height + CAPTION)), PAPER)
    pen, large, small = ImageDraw.Draw(sheet), *map(ImageFont.load_default, (24, 15))
    facts = f"{short_time(duration)}, {len(frames)} frame{'s' * (len(frames) != 1)}"
    # Pillow's own font has little more than ASCII.
    title = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    pen.text((GAP, HEADING / 2), " ".join(title.split())[:120], INK, large, "lm")
    pen.text((WIDTH - GAP, HEADING / 2), facts, SOFT_INK, large, "rm")
    for place, (picture, (seconds, _)) in enumerate(zip(pictures, frames, strict=True)):
        row, column = divmod(place, columns)
        left, top = GAP + column * (width + GAP), HEADING + row * (height + CAPTION)
        picture.draft("RGB", (width, height))
        sheet.paste(picture.resize((width, height)), (left, top))
        pen.text((left, top + height + 3), short_time(int(seconds)), SOFT_INK, small)
    return sheet
