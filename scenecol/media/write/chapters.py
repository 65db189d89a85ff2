"""Write a film with chapters, and prove that nothing else has changed."""

import logging
import os
import sys
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from scenecol.errors import FilmError, OutputError
from scenecol.media.chapters import Chapters, chapters_control_playback, read_chapters, shifted
from scenecol.media.container import is_mp4, open_container, picture_stream, start_seconds
from scenecol.media.film import Film
from scenecol.media.structure import Malformed, mapped, matroska, mp4
from scenecol.media.write import splice, unfinished
from scenecol.media.write.attributes import keep_attributes
from scenecol.media.write.inventory import Inventory
from scenecol.media.write.payloads import Payload, missing_payload, read_payloads
from scenecol.media.write.remux import Remux
from scenecol.media.write.splice import CannotSplice, Edit
from scenecol.media.write.splice import matroska as matroska_splice
from scenecol.media.write.splice import mp4 as mp4_splice
from scenecol.support import files
from scenecol.support.fingerprints import file_state
from scenecol.timeline.values import Chapter

log = logging.getLogger("scenecol")

# Players disagree on where chapters lie in a file whose clock starts later than this.
LATE_START_SECONDS = 0.5
TRIAL_CHAPTERS = [Chapter(0.0, 1.0, "")]


class ChapterWriter:
    """One film on its way to one file with chapters. Making it raises if that cannot be done.

    `destination` may be `source`. That film is then only ever spliced, never remuxed, and is
    replaced only by a verified copy. Any change to `source` from now on is a refusal.
    """

    def __init__(self, source: Path, destination: Path, muxer: str) -> None:
        self.source, self.destination = source, files.real_path(destination)
        self.in_place = self.destination == files.real_path(source)
        with open_container(source) as container:
            picture_stream(container)
            self._start, self._is_mp4 = start_seconds(container), is_mp4(container)
        self._status, self._state = source.stat(), file_state(source)
        self._is_closed = unfinished.is_closed(source)
        # A program that holds a complete film open, as a seeder does, can spoil no copy of it.
        self._must_be_idle = self.in_place or not self._is_closed
        self._refuse_if_changing()
        if not self.in_place and self.destination.exists() and self.destination.stat().st_size:
            _refuse_if_open(self.destination)  # An empty one is only a caller's temporary file.
        if chapters_control_playback(source):
            raise OutputError(
                f"{source}: its chapters are ordered, so they decide what is played and are not "
                "replaced. Write a chapter file such as .xml."
            )
        self._remux = None
        if self.in_place:
            self._refuse_unless_spliceable()
        else:
            self._remux = self._choose_remux(muxer)

    def refuse_if_damaged(self) -> None:
        """Read all of the film. Holes may be a download's, which may go on."""
        if self.in_place and not self._is_whole:
            raise damaged_error(self.source)
        if not self._must_be_idle and self._has_holes:
            self._must_be_idle = True
            self._refuse_if_changing()
            log.warning(
                f"{self.source}: has holes, as an unfinished download does. So will its copy."
            )

    def write(self, chapters: Chapters, keep_times: bool = False) -> None:
        self.refuse_if_damaged()
        with files.atomic(self.destination, tidy=True) as partial:
            partial.touch(0o600 if self.in_place else 0o666)
            if self._remux:
                self._remux.write(chapters, partial)
            else:
                self._splice(chapters, partial)
            lost = self._missing_from(partial, chapters)
            if self._must_be_idle:
                unfinished.wait_until_quiet(self.source)
            self._refuse_if_changing()
            if lost:
                raise OutputError(
                    f"{self.destination}: not written, as the copy would lose its {lost}. "
                    "Write a chapter file such as .xml."
                )
            if self.in_place:
                keep_attributes(self.source, partial)
            if keep_times:
                os.utime(partial, ns=(self._status.st_atime_ns, self._status.st_mtime_ns))

    def _refuse_if_changing(self) -> None:
        if self._must_be_idle:
            _refuse_if_open(self.source)
        if file_state(self.source) != self._state:
            raise _changing_error(self.source)

    def _refuse_unless_spliceable(self) -> None:
        if self._container() is None:
            raise OutputError(
                f"{self.source}: is neither Matroska nor MP4, whatever its name says, so it holds "
                "no chapters. Write a copy with -o."
            )
        if not self._is_closed:
            raise OutputError(
                f"{self.source}: is unfinished, or was recorded live and never closed, so it is "
                "left as it is. Wait for its end, or write a copy with -o."
            )
        if self._edits(TRIAL_CHAPTERS) is None:
            raise _no_room_error(self.source)
        if sys.platform == "win32" and not os.access(self.source, os.W_OK):
            raise OutputError(f"{self.source}: is read-only. Change that, or write a copy with -o.")

    def _choose_remux(self, muxer: str) -> Remux | None:
        """A splice keeps everything, but only a remux mends a late clock or joins fragments."""
        can_splice = self._container() == muxer and self._edits(TRIAL_CHAPTERS) is not None
        if can_splice and abs(self._start) <= LATE_START_SECONDS and not self._is_fragmented():
            return None
        try:
            return Remux.tried(Film.open(self.source), muxer)
        except OutputError:
            if can_splice:
                return None
            raise

    def _container(self) -> str | None:
        """The muxer that writes the source's kind of file, if that kind holds chapters."""
        with mapped(self.source) as data, suppress(Malformed):
            if self._is_mp4:
                return "mov" if mp4.is_quicktime(data) else "mp4"
            if matroska.is_matroska(data):
                return matroska.doc_type(data)
        return None

    def _is_fragmented(self) -> bool:
        with mapped(self.source) as data:
            return self._is_mp4 and mp4.is_fragmented(data)

    @cached_property
    def _payloads(self) -> list[Payload]:
        return read_payloads(self.source)

    @cached_property
    def _is_whole(self) -> bool:
        film = Film.open(self.source)
        return not (film.warnings or len(film.timestamps.joins) or self._has_holes)

    @cached_property
    def _has_holes(self) -> bool:
        if not unfinished.is_unbroken(self.source):
            return True
        return any(payload.has_hole for payload in self._payloads)

    def _edits(self, chapters: Chapters) -> list[Edit] | None:
        stated = list(shifted(chapters, self._start))
        if self._start > LATE_START_SECONDS and not self._is_mp4:  # Only MP4 must start at 0.
            stated[0] = replace(stated[0], start=max(stated[0].start, self._start))
        edits = mp4_splice.edits if self._is_mp4 else matroska_splice.edits
        with mapped(self.source) as data, suppress(CannotSplice, Malformed):
            return sorted(edits(data, stated))
        return None

    def _splice(self, chapters: Chapters, path: Path) -> None:
        edits = self._edits(chapters)
        if edits is None:
            raise _no_room_error(self.source)
        splice.copy_with(self.source, edits, path)

    def _missing_from(self, copy: Path, chapters: Chapters) -> str | None:
        if lost := Inventory.of(self.source).missing_from(Inventory.of(copy)):
            return lost
        if len(read_chapters(copy)) != len(chapters):
            return "chapters"
        if self._remux and self._remux.film.warnings:
            return None  # The muxer drops damaged packets, and the user has been told of them.
        return missing_payload(self._payloads, read_payloads(copy), exact=not self._remux)


def _refuse_if_open(film: Path) -> None:
    if unfinished.is_open_for_writing(film):
        raise _changing_error(film)


def _changing_error(film: Path) -> FilmError:
    return FilmError(
        f"{film}: is still changing, as an unfinished recording or download does. "
        "Run again when the program that writes it has closed it."
    )


def damaged_error(film: Path) -> OutputError:
    return OutputError(
        f"{film}: is unfinished or damaged, so it is left as it is. "
        "Run again when it is complete, or write a copy with -o."
    )


def _no_room_error(film: Path) -> OutputError:
    return OutputError(
        f"{film}: its layout has no place for chapters, short of rewriting all of it. "
        "Write a chapter file such as .xml, or a copy in another container."
    )
