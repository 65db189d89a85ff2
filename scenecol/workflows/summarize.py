"""`scenecol summarize`: many films, in workers or on Ray, taking up where a run stopped."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scenecol import progress
from scenecol.errors import FormatError, UsageError, log_warnings
from scenecol.library.matching import check_source
from scenecol.summary.frames import folder as summary
from scenecol.summary.frames.summarize import DEFAULT_DENSITY, check_density, summarize_film
from scenecol.support import batch, files
from scenecol.support.workers import WORKERS_PER_GPU
from scenecol.workflows.inputs import InputFilm, find_inputs

# What Finder and Explorer leave in a folder that they have shown.
BROWSER_FILE = re.compile(r"\.DS_Store|\._.*|\.directory|Thumbs\.db|desktop\.ini")


@dataclass(frozen=True)
class _Job:
    film: Path
    folder: Path
    density: str
    device: str | None

    def __str__(self) -> str:
        return str(self.film)


def summarize(
    inputs: Iterable[str | Path] | str | Path,
    out: str | Path,
    density: str = DEFAULT_DENSITY,
    *,
    exclude: Sequence[str] = (),
    force: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    patience: float = batch.PATIENCE_SECONDS,
    device: str | None = None,
) -> batch.Outcome:
    """Write a folder in `out` for each film. Without `force`, those that are done are skipped."""
    check_density(density)
    settings = batch.Workers(workers, ray, patience, device)
    if device and ray is None:
        from scenecol.models.devices import pick_device

        pick_device(device)  # A wrong one is refused before any film is decoded.
    films, unreadable_count = find_inputs(files.as_paths(inputs), exclude)
    out = files.real_path(out)
    files.check_writable(out / summary.RECORD)

    outcome = batch.Outcome()
    outcome.failures += ["A damaged film of the library has no summary."] * unreadable_count
    jobs = []
    with progress.task("Looking for finished summaries", len(films)) as advance:
        for film, name in zip(films, _folder_names(films), strict=True):
            job = _Job(film.path.absolute(), out / name, density, device)
            with outcome.catching():
                if not force and _is_finished(job):
                    outcome.unchanged.append(job.folder.name)
                else:
                    _refuse_other_files(job.folder)
                    if film.stored:
                        check_source(film.stored)
                    jobs.append(job)
            advance(1)

    if workers is None and ray is None:
        settings = replace(settings, count=_default_workers(len(jobs), device))
    for job, has_replaced in batch.run(_summarize, jobs, settings, outcome.note_failure):
        names = outcome.updated if has_replaced else outcome.added
        names.append(job.folder.name)
    return outcome


def _default_workers(film_count: int, device: str | None) -> int:
    """One for each core, but no more than the GPUs that they share can hold."""
    workers = max(1, min(batch.core_count(), film_count))
    if workers <= WORKERS_PER_GPU or device == "cpu":  # Torch need not be imported.
        return workers
    from scenecol.models.devices import pick_device, usable_gpus

    kind = pick_device(device).type
    if kind == "cpu":
        return workers
    gpus = len(usable_gpus()) if kind == "cuda" and device in (None, "cuda") else 1
    return min(workers, gpus * WORKERS_PER_GPU)


def _folder_names(films: Sequence[InputFilm]) -> list[Path]:
    """Each film's relative path, without its extension unless another film or folder has that name.

    Letter case does not tell names apart, as it does not on Windows and macOS.
    """
    short_names = [_without_extension(film.relpath) for film in films]
    folders = {folder for name in short_names for folder in name.parents}
    uses = Counter(_folded(name) for name in [*short_names, *folders])
    names = []
    owners: dict[str, InputFilm] = {}
    for film, short_name in zip(films, short_names, strict=True):
        name = short_name if uses[_folded(short_name)] == 1 else film.relpath
        owner = owners.setdefault(_folded(name), film)
        if owner is not film:
            raise UsageError(
                f"{owner.path} and {film.path} would share one summary folder. "
                "Give a folder that holds both, or a separate --out for each."
            )
        names.append(name)
    return names


def _folded(name: Path) -> str:
    return str(name).casefold()


def _without_extension(relpath: Path) -> Path:
    """The extension stays on `...mkv`, and where Windows would drop a last dot or space."""
    stem = relpath.stem
    is_only_dots = not stem.strip(".")
    would_be_trimmed = sys.platform == "win32" and stem.endswith((".", " "))
    return relpath if is_only_dots or would_be_trimmed else relpath.with_suffix("")


def _is_finished(job: _Job) -> bool:
    """Whether the folder holds this very summary. Raises if it holds another."""
    path = job.folder / summary.RECORD
    if not path.exists():
        return False
    record = files.read_record(path, summary.FORMAT, summary.VERSION)
    if record.get("density") == job.density and summary.is_summary_of(job.film, record, path):
        return True
    raise FormatError(
        f"{job.folder}: holds a summary of another film or density. Give --force to replace it."
    )


def _refuse_other_files(folder: Path) -> None:
    """The whole folder will be replaced, so it may hold nothing but an older summary."""
    if not folder.exists():
        return
    names = {entry.name for entry in folder.iterdir()}
    frame_names = {frame.name for frame in folder.glob(f"{summary.FRAMES}/*")}
    if summary.RECORD in names:
        names -= {summary.RECORD, summary.SHEET, summary.FRAMES}
        names |= {name for name in frame_names if not summary.FRAME_NAME.fullmatch(name)}
        names = {name for name in names if not BROWSER_FILE.fullmatch(name)}
    if names:
        raise FormatError(
            f"{folder}: holds {min(names)}, which is no part of a summary. "
            "Move it, or give another --out."
        )


def _summarize(job: _Job) -> bool:
    """Say whether an older summary was replaced."""
    result = summarize_film(job.film, job.density, job.device)
    replaces = (job.folder / summary.RECORD).exists()
    summary.write_summary(result, job.folder)
    log_warnings(job.film, result.warnings)
    return replaces
