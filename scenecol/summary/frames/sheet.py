"""The contact sheet: a summary's frames in one picture, with their times."""

import io
import math
import unicodedata
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from scenecol.timeline.timecode import short_time

# Sizes are in pixels.
SHEET_WIDTH = 1920
GAP = 10
HEADING_HEIGHT, HEADING_FONT = 54, 24
CAPTION_HEIGHT, CAPTION_FONT, CAPTION_GAP = 26, 15, 3
# The grid of pictures is about this many times as wide as it is tall.
GRID_ASPECT = 2.1
MIN_COLUMNS = 3
MAX_TITLE_LENGTH = 120
BACKGROUND, TEXT, DIM_TEXT = "#16171b", "#ececf0", "#a5a6b0"


def contact_sheet(name: str, duration: float, frames: Sequence[tuple[float, bytes]]) -> Image.Image:
    """Lay out (seconds, JPEG) pairs of one shape in a grid, under the film's name and duration."""
    pictures = [Image.open(io.BytesIO(jpeg)) for _, jpeg in frames]
    aspect = pictures[0].width / pictures[0].height if pictures else 1
    columns = max(MIN_COLUMNS, math.ceil(math.sqrt(GRID_ASPECT * len(pictures) / aspect)))
    rows = math.ceil(len(pictures) / columns)
    width = (SHEET_WIDTH - GAP) // columns - GAP
    height = min(max(round(width / aspect), 1), SHEET_WIDTH)
    row_height = height + CAPTION_HEIGHT

    sheet = Image.new("RGB", (SHEET_WIDTH, HEADING_HEIGHT + rows * row_height), BACKGROUND)
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(HEADING_FONT)
    noun = "frame" if len(frames) == 1 else "frames"
    facts = f"{short_time(duration)}, {len(frames)} {noun}"
    draw.text((GAP, HEADING_HEIGHT / 2), _printable(name), TEXT, font, anchor="lm")
    draw.text((SHEET_WIDTH - GAP, HEADING_HEIGHT / 2), facts, DIM_TEXT, font, anchor="rm")

    font = ImageFont.load_default(CAPTION_FONT)
    for index, (picture, (seconds, _)) in enumerate(zip(pictures, frames, strict=True)):
        row, column = divmod(index, columns)
        left = GAP + column * (width + GAP)
        top = HEADING_HEIGHT + row * row_height
        picture.draft("RGB", (width, height))  # A JPEG decodes faster at a smaller size.
        sheet.paste(picture.resize((width, height)), (left, top))
        draw.text((left, top + height + CAPTION_GAP), short_time(int(seconds)), DIM_TEXT, font)
    return sheet


def _printable(name: str) -> str:
    """One line of ASCII, because Pillow's own font has little more."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return " ".join(plain.split())[:MAX_TITLE_LENGTH]
