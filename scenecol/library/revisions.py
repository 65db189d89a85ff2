"""Digests of a stored film's parts, so that nothing made from an older part is used again.

A part is hashed only when the stamps of its files have changed. Hashing it also finds any damage.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import xxhash

from scenecol.errors import FormatError, OutputError
from scenecol.library import layout
from scenecol.library.parts.keyframes import all_jpegs, is_whole, open_keyframes
from scenecol.library.parts.material import Features, read_log_mel, read_timeline
from scenecol.support import files, fingerprints
from scenecol.timeline.material import KEYFRAMES, LOG_MEL, Source

FORMAT = "scenecol.revisions"
Part = Literal["shots", "keyframes", "log_mel", "features"]
PARTS: tuple[Part, ...] = get_args(Part)
# The parts that an embedding of each source is made from.
PARTS_OF_SOURCE: dict[Source, tuple[Part, ...]] = {
    KEYFRAMES: ("keyframes",),
    LOG_MEL: ("shots", "log_mel"),
}


class Revision(NamedTuple):
    """The digest of a part, which holds while its files have these stamps."""

    stamps: str | None
    digest: str


class Revisions:
    """The revisions of one film's parts. They are kept in the library for the next command."""

    def __init__(self, folder: Path, shot_count: int) -> None:
        self._folder = folder
        self._shot_count = shot_count
        self._path = folder.parent.parent / layout.REVISIONS / f"{folder.name}.json"
        self._known: dict[str, Revision] = {}
        with suppress(FormatError, KeyError, TypeError, ValueError):
            stored = files.read_record(self._path, FORMAT, layout.VERSION)["parts"]
            self._known = {part: Revision(*fields) for part, fields in dict(stored).items()}

    def digest(self, parts: tuple[Part, ...], strict: bool) -> str:
        """Unless `strict`, keyframes that are out of reach count as unchanged."""
        current = {part: self._current(part, strict) for part in parts}
        if not current.items() <= self._known.items():
            self._known.update(current.items())
            with suppress(OutputError):  # A read-only library only costs time.
                files.write_record(self._path, FORMAT, layout.VERSION, {"parts": self._known})
        return fingerprints.digest_of(*(current[part].digest for part in parts))

    def _current(self, part: Part, strict: bool) -> Revision:
        known = self._known.get(part)
        try:
            stamps = _stamps_of(self._files(part))
        except OSError:
            if known and part == "keyframes" and not strict:
                return known
            stamps = None
        if known and stamps and stamps == known.stamps:
            return known
        digest = xxhash.xxh3_128()
        for data in self._data(part):
            digest.update(data)
        return Revision(stamps, digest.hexdigest())

    def _files(self, part: Part) -> list[Path]:
        folder = self._folder
        match part:
            case "shots":
                return [folder / layout.SHOTS]
            case "keyframes":
                keyframes = open_keyframes(folder, self._shot_count)
                link_and_index = [folder / layout.KEYFRAME_LINK, folder / layout.KEYFRAME_INDEX]
                return link_and_index + keyframes.files() if keyframes else []
            case "log_mel":
                path = folder / layout.LOG_MEL
                return [path] if path.exists() else []
            case "features":
                features = Features(folder, self._shot_count)
                return [features.path(modality) for modality in features]

    def _data(self, part: Part) -> Iterator[Any]:
        """Yield the buffers to hash. Raises LibraryError if the part is damaged."""
        folder = self._folder
        match part:
            case "shots":
                timeline = read_timeline(folder, self._shot_count)
                yield ascii([timeline.shot_times, timeline.transitions]).encode()
            case "keyframes":
                yield from self._checked_jpegs()
            case "log_mel":
                if (levels := read_log_mel(folder)) is not None:
                    yield np.ascontiguousarray(levels)
            case "features":
                for modality, values in Features(folder, self._shot_count).items():
                    yield ascii([modality, values.shape]).encode()
                    yield np.ascontiguousarray(values)

    def _checked_jpegs(self) -> Iterator[bytes]:
        keyframes = open_keyframes(self._folder, self._shot_count)
        if keyframes is None:
            return
        are_ours = keyframes.path.parent == self._folder
        for jpeg in all_jpegs(keyframes, self._shot_count):
            if are_ours and not is_whole(jpeg):
                raise layout.damaged(keyframes.path)
            yield jpeg


def _stamps_of(paths: list[Path]) -> str | None:
    """Return one digest of the files' stamps, or None if any file has no stamp."""
    stamps = [(path.name, fingerprints.stamp(path)) for path in paths]
    return fingerprints.digest_of(stamps) if all(stamp for _, stamp in stamps) else None
