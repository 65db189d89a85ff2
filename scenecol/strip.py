"""A Segmentation as a small picture, for notebooks: scores above, scenes and shots below."""

from html import escape

from scenecol.timecode import short_time
from scenecol.timeline import Segmentation

WIDTH = 900
SCORE_HEIGHT = 50
COLOURS = ("#3b6fd4", "#1f8a70", "#b4690e", "#a34fa3", "#c4494f")
# Mid-grey reads on light and dark notebooks alike.
GREY = "#888"
LETTER_WIDTH = 7


def strip_svg(segmentation: Segmentation) -> str:
    scale, shots = WIDTH / segmentation.duration, segmentation.shots
    top = 22 + (SCORE_HEIGHT if segmentation.scores else 0)
    parts = [_text(0, 13, repr(segmentation).strip("<>"))]
    spans = [(scene.start, scene.end, scene.title) for scene in segmentation.scenes]
    for number, (start, end, title) in enumerate(spans or [(0.0, segmentation.duration, "")]):
        left, width = start * scale, (end - start) * scale
        parts.append(
            f'<rect x="{left:.1f}" y="{top}" width="{width:.1f}" height="34" '
            f'fill="{COLOURS[number % len(COLOURS)]}">'
            f"<title>{short_time(start)} {_escaped(title)}</title></rect>"
        )
        fitting = [t for t in (title, str(number + 1)) if (len(t) + 1) * LETTER_WIDTH < width]
        parts.append(_text(left + 4, top + 16, fitting[0] if fitting else "", "#fff"))

    cuts = [f"{shot.end * scale:.1f}" for shot in shots[:-1]]
    ticks = "".join(f"M{x} {top + 24}v10" for x in cuts)
    parts.append(f'<path d="{ticks}" stroke="#fff" stroke-opacity=".7"/>')
    if segmentation.scores:
        stems = "".join(
            f"M{x} {top}v{-score * SCORE_HEIGHT:.1f}"
            for x, score in zip(cuts, segmentation.scores, strict=True)
        )
        level = top - segmentation.threshold * SCORE_HEIGHT
        parts.append(f'<path d="{stems}" stroke="{GREY}" stroke-width="1.5"/>')
        parts.append(f'<path d="M0 {level:.1f}H{WIDTH}" stroke="{GREY}" stroke-dasharray="3"/>')
    for quarter, anchor in enumerate(["start", "middle", "middle", "middle", "end"]):
        label = short_time(segmentation.duration * quarter / 4)
        parts.append(_text(WIDTH * quarter / 4, top + 49, label, anchor=anchor))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {top + 54}" width="{WIDTH}" '
        f'font-family="sans-serif" font-size="12">{"".join(parts)}</svg>'
    )


def _text(x: float, y: float, text: str, colour: str = GREY, anchor: str = "start") -> str:
    return (
        f'<text x="{x:.1f}" y="{y}" fill="{colour}" text-anchor="{anchor}">{_escaped(text)}</text>'
    )


def _escaped(text: str) -> str:
    return escape("".join(c if c.isprintable() else " " for c in text))
