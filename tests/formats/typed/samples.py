"""Three chapters of a long film, and ways to write and read them as a typed list."""

from scenecol.formats.reading import read_list
from scenecol.timeline.clock import FrameClock
from tests.formats.samples import shots_at

CLOCK = FrameClock.of(shots_at(frames=105_000))  # 70 minutes
CHAPTERS = [(0, "Opening"), (60, "Harbour"), (120, "Storm")]


def read(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return [(mark.start, mark.title) for mark in read_list(path, CLOCK)]


def lines(template, header=""):
    """The three chapters: n is a row's number, m and s its start, and e and f its end."""
    rows = (
        template.format(n=m + 1, m=m, s=60 * m, e=m + 1, f=60 * m + 60, t=title)
        for m, (_, title) in enumerate(CHAPTERS)
    )
    return "\n".join([*filter(None, [header]), *rows]) + "\n"
