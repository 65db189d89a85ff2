"""A film's timeline as a small picture, for notebooks: scores above, scenes and shots below."""

from collections.abc import Iterator, Sequence
from html import escape

from scenecol.timeline.timecode import short_time
from scenecol.timeline.values import Scene, Shot

# Sizes in pixels. The rows are, from the top: the caption, the scores, the scenes and the axis.
WIDTH = 900
CAPTION_HEIGHT = 22
SCORES_HEIGHT = 50
SCENES_HEIGHT = 34
AXIS_HEIGHT = 20
LINE_HEIGHT = 15
CUT_HEIGHT = 10
LETTER_WIDTH = 7
TITLE_INDENT = 4

SCENE_COLOURS = ("#3b6fd4", "#1f8a70", "#b4690e", "#a34fa3", "#c4494f")
WHITE = "#fff"
GREY = "#888"  # It reads on light and dark notebooks alike.
AXIS_ANCHORS = ("start", "middle", "middle", "middle", "end")


def draw_timeline(
    caption: str,
    shots: Sequence[Shot],
    scenes: Sequence[Scene],
    scores: Sequence[float] | None,
    threshold: float,
) -> str:
    duration = shots[-1].end
    pixels_per_second = WIDTH / duration
    cut_xs = [shot.end * pixels_per_second for shot in shots[:-1]]
    scenes_top = CAPTION_HEIGHT + (SCORES_HEIGHT if scores else 0)
    axis_top = scenes_top + SCENES_HEIGHT
    whole_film = Scene(0.0, duration, 0, len(shots) - 1, "")

    parts = [_text(0, LINE_HEIGHT, caption)]
    parts += _scenes(scenes or [whole_film], pixels_per_second, scenes_top)
    ticks = "".join(f"M{x:.1f} {axis_top}v-{CUT_HEIGHT}" for x in cut_xs)
    parts.append(f'<path d="{ticks}" stroke="{WHITE}" stroke-opacity=".7"/>')
    if scores:
        parts += _scores(cut_xs, scores, threshold, scenes_top)
    parts += _axis(duration, axis_top)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {axis_top + AXIS_HEIGHT}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12">{"".join(parts)}</svg>'
    )


def _scenes(scenes: Sequence[Scene], pixels_per_second: float, top: int) -> Iterator[str]:
    for index, scene in enumerate(scenes):
        left = scene.start * pixels_per_second
        width = scene.duration * pixels_per_second
        colour = SCENE_COLOURS[index % len(SCENE_COLOURS)]
        tooltip = f"<title>{short_time(scene.start)} {_escaped(scene.title)}</title>"
        yield (
            f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="{SCENES_HEIGHT}" '
            f'fill="{colour}">{tooltip}</rect>'
        )
        room_in_letters = width / LETTER_WIDTH - 1
        fitting = (text for text in (scene.title, str(index + 1)) if len(text) < room_in_letters)
        yield _text(left + TITLE_INDENT, top + LINE_HEIGHT, next(fitting, ""), WHITE)


def _scores(
    cut_xs: Sequence[float], scores: Sequence[float], threshold: float, bottom: int
) -> Iterator[str]:
    stems = "".join(
        f"M{x:.1f} {bottom}v{-score * SCORES_HEIGHT:.1f}"
        for x, score in zip(cut_xs, scores, strict=True)
    )
    yield f'<path d="{stems}" stroke="{GREY}" stroke-width="1.5"/>'
    threshold_y = bottom - threshold * SCORES_HEIGHT
    yield f'<path d="M0 {threshold_y:.1f}H{WIDTH}" stroke="{GREY}" stroke-dasharray="3"/>'


def _axis(duration: float, top: int) -> Iterator[str]:
    for index, anchor in enumerate(AXIS_ANCHORS):
        share = index / (len(AXIS_ANCHORS) - 1)
        yield _text(WIDTH * share, top + LINE_HEIGHT, short_time(duration * share), anchor=anchor)


def _text(x: float, y: float, text: str, colour: str = GREY, anchor: str = "start") -> str:
    return (
        f'<text x="{x:.1f}" y="{y}" fill="{colour}" text-anchor="{anchor}">{_escaped(text)}</text>'
    )


def _escaped(text: str) -> str:
    return escape("".join(letter if letter.isprintable() else " " for letter in text))
