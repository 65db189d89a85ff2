"""The formats by name and extension, and `[FORMAT:]PATH`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Self

from scenecol.errors import UsageError

# Each text format's module in this package, which has `render(export) -> str`.
TEXT_FORMATS = {
    "table": "table",
    "json": "native",
    "xml": "matroska",
    "matroska": "matroska",
    "txt": "ogm",
    "ogm": "ogm",
    "ffmeta": "ffmetadata",
    "ffmetadata": "ffmetadata",
    "vtt": "webvtt",
    "webvtt": "webvtt",
    "youtube": "youtube",
    "podcast": "podcast",
    "csv": "spreadsheet",
    "scenedetect": "scenedetect",
    "pyscenedetect": "scenedetect",
    "edl": "editors.edl",
    "otio": "editors.otio",
    "fcpxml": "editors.fcpxml",
    "premiere": "editors.xmeml",
    "xmeml": "editors.xmeml",
    "qp": "qpfile",
    "qpfile": "qpfile",
    "vmap": "vmap",
    "html": "review.page",
}
# Each container that takes chapters, with FFmpeg's name for its muxer.
MUXERS = {"mkv": "matroska", "webm": "webm", "mp4": "mp4", "m4v": "mp4", "mov": "mov"}
FORMATS = TEXT_FORMATS | MUXERS
SHOW_BREAKS = {"table", "json", "csv", "vmap"}

_FIELD = re.compile(r"\{(\w*)\}")


@dataclass(frozen=True, slots=True)
class Target:
    """A format and where it goes. The path is `-` for standard output, and may hold fields."""

    format: str
    path: str

    @classmethod
    def parse(cls, spec: str) -> Self:
        name, colon, path = spec.partition(":")
        if not colon or name.lower() not in FORMATS:
            name = "json" if spec == "-" else PurePath(spec).suffix[1:]
            path = spec
        name = name.lower()
        if name not in FORMATS or not path:
            raise UsageError(
                f"{spec}: names no format and file. Give a known extension, or FORMAT:PATH with "
                f"one of {', '.join(FORMATS)}."
            )
        if name in MUXERS and path == "-":
            raise UsageError(f"{spec}: a film cannot go to standard output. Give a file name.")
        return cls(name, path)

    def path_for(self, film: Path, relpath: PurePath) -> Path | None:
        """Fill in `{name}`, `{dir}` and `{relpath}`, the first and last without an extension."""
        if self.path == "-":
            return None
        name = relpath.name.removesuffix(film.suffix)
        if not name.strip("."):  # a film called `...mkv` must not name a parent folder
            name = relpath.name
        fields = {"name": name, "dir": str(film.parent), "relpath": str(relpath.parent / name)}
        if unknown := set(_FIELD.findall(self.path)) - fields.keys():
            raise UsageError(
                f"{self.path}: has no field {{{min(unknown)}}}. "
                "Use {name}, {dir} or {relpath}."
            )
        # Shells leave a ~ alone in quotes and after a colon. Path.expanduser raises for `~$a.csv`.
        template = os.path.expanduser(self.path)  # noqa: PTH111
        return Path(_FIELD.sub(lambda field: fields[field[1]], template))
