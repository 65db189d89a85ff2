"""Write a film with chapters, and prove that nothing else has changed."""

import ctypes
import logging
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from scenecol.errors import FilmError, OutputError
from scenecol.media.chapters import chapters_control_playback, read_chapters, shifted
from scenecol.media.container import is_mp4, open_container, picture_stream, start_seconds
from scenecol.media.film import Film
from scenecol.media.structure import matroska, mp4
from scenecol.media.structure.parts import Malformed, mapped
from scenecol.media.write import unfinished
from scenecol.media.write.remux.whole_film import Remux
from scenecol.media.write.splice import matroska as matroska_splice
from scenecol.media.write.splice import mp4 as mp4_splice
from scenecol.media.write.splice.edits import CannotSplice, Edit, copy_with
from scenecol.media.write.verify.inventory import Inventory
from scenecol.media.write.verify.payloads import Payload, missing_payload, read_payloads
from scenecol.support import files
from scenecol.support.fingerprints import file_state
from scenecol.timeline.values import Chapter

log = logging.getLogger("scenecol")

# Players disagree on where chapters lie in a file whose clock starts later than this.
LATE_START_SECONDS = 0.5
TRIAL_CHAPTERS = [Chapter(0.0, 1.0, "")]
# The flags of macOS's `copyfile` for access lists and extended attributes.
COPYFILE_ACL, COPYFILE_XATTR = 1 << 0, 1 << 2


class ChapterWriter:
    """Writes one film to one file, with chapters. The constructor raises if that cannot be done.

    `destination` may be `source`. That film is then only ever spliced, never remuxed, and is
    replaced only by a verified copy. If `source` changes after construction, `write` refuses.
    """

    def __init__(self, source: Path, destination: Path, muxer: str) -> None:
        self.source = source
        self.destination = files.real_path(destination)
        self.in_place = self.destination == files.real_path(source)
        with open_container(source) as container:
            picture_stream(container)  # It refuses a file that has no picture.
            self._start_seconds = start_seconds(container)
            self._is_mp4 = is_mp4(container)
        self._status = source.stat()
        self._state = file_state(source)
        self._is_closed = unfinished.is_closed(source)
        # A complete film can be copied while a program, such as a seeder, has it open for writing.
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
        """Read all of the film. One with holes is copied only if no download is filling them."""
        if self.in_place and not self._is_whole:
            raise damaged_error(self.source)
        if not self._must_be_idle and self._has_holes:
            self._must_be_idle = True
            self._refuse_if_changing()
            log.warning(
                f"{self.source}: has holes, as an unfinished download does. So will its copy."
            )

    def write(self, chapters: Sequence[Chapter], keep_times: bool = False) -> None:
        """With `keep_times`, the new file gets the source's times of access and modification."""
        self.refuse_if_damaged()
        with files.atomic(self.destination, tidy=True) as partial:
            partial.touch(0o600 if self.in_place else 0o666)
            if self._remux:
                self._remux.write(chapters, partial)
            elif edits := self._edits(chapters):
                copy_with(self.source, edits, partial)
            else:
                raise _no_room_error(self.source)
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
                _keep_attributes(self.source, partial)
            if keep_times:
                os.utime(partial, ns=(self._status.st_atime_ns, self._status.st_mtime_ns))

    def _refuse_if_changing(self) -> None:
        if self._must_be_idle:
            _refuse_if_open(self.source)
        if file_state(self.source) != self._state:
            raise _changing_error(self.source)

    def _refuse_unless_spliceable(self) -> None:
        if self._source_muxer() is None:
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
        """Return None if the copy is to be spliced.

        A splice keeps everything, but only a remux mends a late clock or joins fragments.
        """
        can_splice = self._source_muxer() == muxer and self._edits(TRIAL_CHAPTERS) is not None
        starts_on_time = abs(self._start_seconds) <= LATE_START_SECONDS
        if can_splice and starts_on_time and not self._is_fragmented():
            return None
        try:
            return Remux.after_trial(Film.open(self.source), muxer)
        except OutputError:
            if can_splice:
                return None
            raise

    def _source_muxer(self) -> str | None:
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

    def _edits(self, chapters: Sequence[Chapter]) -> list[Edit] | None:
        """What a splice must change, or None if the source's layout allows none."""
        stated = shifted(chapters, self._start_seconds)
        if self._start_seconds > LATE_START_SECONDS and not self._is_mp4:
            # Only MP4 needs its first chapter at 0. Elsewhere, it starts when the film does.
            stated[0] = replace(stated[0], start=max(stated[0].start, self._start_seconds))
        splicer = mp4_splice if self._is_mp4 else matroska_splice
        with mapped(self.source) as data, suppress(CannotSplice, Malformed):
            return splicer.chapter_edits(data, stated)
        return None

    def _missing_from(self, copy: Path, chapters: Sequence[Chapter]) -> str | None:
        """Name the first thing that the copy lacks."""
        if lost := Inventory.of(self.source).missing_from(Inventory.of(copy)):
            return lost
        if len(read_chapters(copy)) != len(chapters):
            return "chapters"
        if self._remux and self._remux.film.warnings:
            return None  # The muxer drops damaged packets, and the user has been told of them.
        return missing_payload(self._payloads, read_payloads(copy), exact=not self._remux)


def _keep_attributes(film: Path, copy: Path) -> None:
    """Give a film's replacement its owner, permissions and extended attributes."""
    status = film.stat()
    if sys.platform != "win32":
        with suppress(OSError):  # Some disks keep no owner.
            os.chown(copy, uid=-1, gid=status.st_gid)
        with suppress(OSError):  # Only root may give a file away.
            os.chown(copy, uid=status.st_uid, gid=-1)
    if sys.platform == "darwin":  # There, Python copies neither Finder's tags nor access lists.
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.copyfile(os.fsencode(film), os.fsencode(copy), None, COPYFILE_ACL | COPYFILE_XATTR):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    shutil.copystat(film, copy)
    os.utime(copy)  # A new time makes media servers read the film again.
    if status.st_nlink > 1:
        log.warning(f"{film}: its other hard links keep the film as it was, without chapters.")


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
