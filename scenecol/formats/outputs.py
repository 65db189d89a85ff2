"""Decide what is written for each film, refuse before the slow work, then write it."""

import importlib
import logging
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from scenecol.errors import OutputError, UsageError
from scenecol.formats import youtube
from scenecol.formats.export import Export, Thumbnails
from scenecol.formats.targets import MUXERS, SHOW_BREAKS, TEXT_FORMATS, Target
from scenecol.media.find import FILM_SUFFIXES
from scenecol.support import files
from scenecol.support.text import one_line
from scenecol.timeline.breaks import BreakRule, pick_breaks
from scenecol.timeline.segmentation import Segmentation
from scenecol.timeline.values import Chapter

if TYPE_CHECKING:
    from scenecol.media.write.chapters import ChapterWriter

log = logging.getLogger("scenecol")


class Output(NamedTuple):
    """`path` is None for standard output."""

    format: str
    path: Path | None
    in_place: bool = False

    @property
    def is_film(self) -> bool:
        return self.in_place or self.format in MUXERS


@dataclass
class Job:
    """One film and its outputs: `if job.ready(): job.write(segment(job.film))`."""

    film: Path
    outputs: list[Output]
    replace_chapters: bool = False
    breaks: BreakRule | None = None
    force: bool = False
    dry_run: bool = False
    keep_times: bool = False
    _embeddings: "dict[Output, ChapterWriter]" = field(default_factory=dict, repr=False)

    def ready(self) -> bool:
        """Say whether anything is left to write. Raises if this film cannot be embedded as asked.

        These faults are one film's own, so they are found here, where they stop no other film.
        """
        self.outputs = [output for output in self.outputs if self._wanted(output)]
        return bool(self.outputs)

    def _wanted(self, output: Output) -> bool:
        if output.path is None or not output.is_film:
            return True
        from scenecol.media.chapters import has_chapters
        from scenecol.media.write.chapters import ChapterWriter

        if not self.replace_chapters and has_chapters(self.film):
            log.warning(
                f"{self.film}: has chapters already, so it is skipped. "
                "Give --replace-chapters to replace them."
            )
            return False
        if output.format not in MUXERS:
            raise OutputError(
                f"{self.film}: this kind of file holds no chapters. "
                "Write a copy with -o '{dir}/{name}.mkv'."
            )
        files.check_writable(output.path)
        embedding = ChapterWriter(self.film, output.path, MUXERS[output.format])
        if not self.dry_run:
            embedding.refuse_if_damaged()
            self._embeddings[output] = embedding
        return True

    def announce(self) -> None:
        """Print what `write` would do."""
        for output in self.outputs:
            action = f"write {output.path}" if output.path else f"print {output.format}"
            action = "add chapters in place" if output.in_place else action
            print(one_line(f"{self.film}: would {action}"))

    def write(
        self,
        segmentation: Segmentation,
        thumbnails: Thumbnails | None = None,
        is_users_list: bool = False,
    ) -> None:
        """Write the scenes, or the shots of a Segmentation that has no scenes.

        Only the review page calls `thumbnails`, for one JPEG a shot; without it, the page takes
        them from the film.
        """
        if self.dry_run:
            self.announce()
            return
        if any(output.format == "youtube" for output in self.outputs):
            segmentation = youtube.shared_scenes(segmentation)
        breaks = pick_breaks(segmentation, self.breaks) if self.breaks else None
        export = Export(segmentation, breaks, None, thumbnails)
        for output in self.outputs:
            if output.in_place and not is_users_list:
                self._refuse_if_decoded_badly(segmentation)
            if output.in_place and not self._is_worth_changing(export, is_users_list):
                log.warning(f"{self.film}: would get only one chapter, so it is left as it is.")
                continue
            if output.path and not output.in_place:
                files.check_output(output.path, self.force)  # It may have appeared meanwhile.
            if output.is_film:
                chapters = [Chapter(c.start, c.end, c.title) for c in export.chapters]
                self._embeddings.pop(output).write(chapters, self.keep_times)
            else:
                _write_text(output, replace(export, destination=output.path))
            if output.path:
                log.info(f"Wrote {output.path}")

    def _refuse_if_decoded_badly(self, segmentation: Segmentation) -> None:
        """Only decoding shows some damage."""
        from scenecol.media.write.chapters import damaged_error

        if segmentation.warnings:
            raise damaged_error(self.film)

    def _is_worth_changing(self, export: Export, is_users_list: bool) -> bool:
        """One chapter is of no use, unless the user has listed it to replace the film's own."""
        from scenecol.media.chapters import has_chapters

        return len(export.chapters) > 1 or (is_users_list and has_chapters(self.film))


def _write_text(output: Output, export: Export) -> None:
    module = importlib.import_module(f"scenecol.formats.{TEXT_FORMATS[output.format]}")
    text = module.render(export)
    if output.path:
        files.write_bytes(files.real_path(output.path), text.encode(errors="replace"))
    else:
        sys.stdout.write(text)
        sys.stdout.flush()


def plan(
    specs: Iterable[str],
    films: Sequence[tuple[Path, PurePath]],
    *,
    force: bool = False,
    skip_existing: bool = False,
    in_place: bool = False,
    replace_chapters: bool = False,
    breaks: BreakRule | None = None,
    dry_run: bool = False,
    keep_times: bool = False,
) -> list[Job]:
    """Give each `(path, relpath)` its outputs: `specs`, each `[FORMAT:]PATH`, or else the table."""
    targets = [Target.parse(spec) for spec in specs]
    if not targets and not in_place:
        targets = [Target("table", "-")]
    if force and skip_existing:
        raise UsageError("--force and --skip-existing contradict each other. Give one of them.")
    if breaks and not any(target.format in SHOW_BREAKS for target in targets):
        raise UsageError("No output holds ad breaks. Add -o breaks.vmap or -o breaks.csv.")

    jobs = []
    for film, relpath in films:
        outputs = [Output(t.format, t.path_for(film, relpath)) for t in targets]
        if in_place:  # last, because the other outputs may still read the film
            outputs = [o for o in outputs if not (o.format in MUXERS and _is_same(o.path, film))]
            outputs.append(Output(film.suffix[1:].lower(), film, in_place=True))
        replaces = replace_chapters and not (in_place and skip_existing)
        jobs.append(Job(film, outputs, replaces, breaks, force, dry_run, keep_times))
    _refuse_shared_outputs(jobs)

    inputs = {_identity(film) for film, _ in films if film.exists()}
    for job in jobs:
        job.outputs = [o for o in job.outputs if _is_due(o, job.film, inputs, force, skip_existing)]
    return jobs


def save(
    segmentation: Segmentation,
    spec: str | os.PathLike[str],
    *,
    force: bool = False,
    replace_chapters: bool = False,
    breaks: BreakRule | None = None,
) -> None:
    """Write one output, named as for `-o`: `save(result, "chapters.xml")`."""
    film = segmentation.source
    [job] = plan(
        [os.fspath(spec)],
        [(film, PurePath(film.name))],
        force=force,
        replace_chapters=replace_chapters,
        breaks=breaks,
    )
    if job.ready():
        job.write(segmentation)


def _refuse_shared_outputs(jobs: list[Job]) -> None:
    writers: dict[Path | None, Job] = {}
    for job in jobs:
        for output in job.outputs:
            # A library may remember two films at one path. Only the one that is there is changed.
            if output.in_place or output == ("table", None, False):
                continue
            place = output.path and files.real_path(output.path)
            name = output.path or "standard output"
            if writers.get(place) is job:
                raise UsageError(f"{name}: is named by two outputs. Give each its own file.")
            if place in writers:
                raise UsageError(
                    f"{name}: {writers[place].film} and {job.film} would both be written there. "
                    "Tell them apart with {name} or {relpath} in the path."
                )
            writers[place] = job


def _is_due(
    output: Output, film: Path, inputs: set[tuple[int, int]], force: bool, skip_existing: bool
) -> bool:
    path = output.path
    if path is None or output.in_place:
        return True
    real = files.real_path(path)
    if os.path.exists(real):  # noqa: PTH110 (Path.exists raises for a folder that we may not enter)
        if not real.is_file():
            raise OutputError(f"{path}: is a folder or a device. Give a file name, or -.")
        if skip_existing and not _is_same(path, film):
            log.info(f"{path}: exists, so it is skipped.")
            return False
        if _identity(real) in inputs:
            raise OutputError(
                f"{path}: is one of the films. Give --in-place to add chapters to it, "
                "or write elsewhere."
            )
        # `.ogm` is the extension of a kind of film and of a text format.
        if not output.is_film and real.suffix.lower() in FILM_SUFFIXES - {f".{output.format}"}:
            raise OutputError(f"{path}: is a film, which text must not replace. Write elsewhere.")
        if not force:
            raise OutputError(f"{path}: exists. Give --force to replace it, or --skip-existing.")
    files.check_writable(path)
    if real == files.real_path(film.parent) / f"{film.stem}.edl":
        log.warning(f"{path}: Kodi reads this name as parts to skip. Prefer NAME.scenes.edl.")
    return True


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_same(path: Path | None, film: Path) -> bool:
    return path is not None and files.real_path(path) == files.real_path(film)
