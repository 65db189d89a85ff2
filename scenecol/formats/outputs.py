"""Decide what is written for each film, and refuse what may not be, before any slow work."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from scenecol.errors import OutputError, UsageError
from scenecol.formats.targets import SHOW_BREAKS, Target
from scenecol.formats.writing import Output, OutputOptions, OutputPlan
from scenecol.media.find import FILM_SUFFIXES
from scenecol.support import files
from scenecol.timeline.breaks import BreakRule
from scenecol.timeline.segmentation import Segmentation

# A device and an inode, which all names and links of one file share.
FileId = tuple[int, int]

DEFAULT_OPTIONS = OutputOptions()
PRINTED_TABLE = Output("table", None)
log = logging.getLogger("scenecol")


def save(
    segmentation: Segmentation,
    spec: str | os.PathLike[str],
    *,
    force: bool = False,
    replace_chapters: bool = False,
    breaks: BreakRule | None = None,
) -> None:
    """Write one output, named as for `-o`: `save(result, "chapters.xml")`."""
    options = OutputOptions(force=force, replace_chapters=replace_chapters, breaks=breaks)
    film_plan = plan_one([os.fspath(spec)], segmentation.source, options)
    if film_plan.prepare():
        film_plan.write(segmentation)


def plan_one(specs: Iterable[str], film: Path, options: OutputOptions) -> OutputPlan:
    [film_plan] = plan(specs, [(film, PurePath(film.name))], options)
    return film_plan


def plan(
    specs: Iterable[str],
    films: Sequence[tuple[Path, PurePath]],
    options: OutputOptions = DEFAULT_OPTIONS,
) -> list[OutputPlan]:
    """Give each `(path, relpath)` its outputs: `specs`, each `[FORMAT:]PATH`, or else the table."""
    targets = [Target.parse(spec) for spec in specs]
    if not targets and not options.in_place:
        targets = [Target("table", "-")]
    if options.force and options.skip_existing:
        raise UsageError("--force and --skip-existing contradict each other. Give one of them.")
    if options.breaks and not any(target.format in SHOW_BREAKS for target in targets):
        raise UsageError("No output holds ad breaks. Add -o breaks.vmap or -o breaks.csv.")
    if options.in_place and options.skip_existing:  # A film's own chapters then count as existing.
        options = replace(options, replace_chapters=False)

    plans = [
        OutputPlan(film, _outputs_of(film, relpath, targets, options.in_place), options)
        for film, relpath in films
    ]
    _refuse_shared_outputs(plans)
    film_ids = {_file_id(film) for film, _ in films if film.exists()}
    for film_plan in plans:
        film_plan.outputs = [
            output for output in film_plan.outputs if _check(output, film_plan, film_ids)
        ]
    return plans


def _outputs_of(
    film: Path, relpath: PurePath, targets: Sequence[Target], in_place: bool
) -> list[Output]:
    outputs = [Output(target.format, target.path_for(film, relpath)) for target in targets]
    if not in_place:
        return outputs
    others = [output for output in outputs if not (output.is_film and _is_same(output.path, film))]
    container = film.suffix.removeprefix(".").lower()
    return [*others, Output(container, film, in_place=True)]  # The others may read the old film.


def _refuse_shared_outputs(plans: Sequence[OutputPlan]) -> None:
    owners: dict[Path | None, OutputPlan] = {}
    for film_plan in plans:
        for output in film_plan.outputs:
            # A library may remember two films at one path. Only the one that is there is changed.
            if output.in_place or output == PRINTED_TABLE:
                continue
            place = files.real_path(output.path) if output.path else None
            name = output.path or "standard output"
            owner = owners.get(place)
            if owner is film_plan:
                raise UsageError(f"{name}: is named by two outputs. Give each its own file.")
            if owner:
                raise UsageError(
                    f"{name}: {owner.film} and {film_plan.film} would both be written there. "
                    "Tell them apart with {name} or {relpath} in the path."
                )
            owners[place] = film_plan


def _check(output: Output, film_plan: OutputPlan, film_ids: set[FileId]) -> bool:
    """Say whether the output is to be written, and not skipped. Raises if it may not be."""
    path, film = output.path, film_plan.film
    if path is None or output.in_place:
        return True
    real = files.real_path(path)
    if os.path.exists(real):  # noqa: PTH110 (Path.exists raises for a folder that we may not enter)
        if not real.is_file():
            raise OutputError(f"{path}: is a folder or a device. Give a file name, or -.")
        if film_plan.options.skip_existing and not _is_same(path, film):
            log.info(f"{path}: exists, so it is skipped.")
            return False
        if _file_id(real) in film_ids:
            raise OutputError(
                f"{path}: is one of the films. Give --in-place to add chapters to it, "
                "or write elsewhere."
            )
        # `.ogm` is the extension of a kind of film and of a text format.
        is_named_as_film = real.suffix.lower() in FILM_SUFFIXES - {f".{output.format}"}
        if is_named_as_film and not output.is_film:
            raise OutputError(f"{path}: is a film, which text must not replace. Write elsewhere.")
        if not film_plan.options.force:
            raise OutputError(f"{path}: exists. Give --force to replace it, or --skip-existing.")
    files.check_writable(path)
    if real == files.real_path(film.parent) / f"{film.stem}.edl":
        log.warning(f"{path}: Kodi reads this name as parts to skip. Prefer NAME.scenes.edl.")
    return True


def _file_id(path: Path) -> FileId:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_same(path: Path | None, film: Path) -> bool:
    return path is not None and files.real_path(path) == files.real_path(film)
