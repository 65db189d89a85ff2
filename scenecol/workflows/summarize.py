"""`scenecol summarize`: many films, in workers or on Ray, taking up where a run stopped."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from scenecol import progress
from scenecol.errors import FormatError, ModelError, UsageError
from scenecol.library.sources import check_source
from scenecol.media.find import FoundFilm
from scenecol.summary import film as summary
from scenecol.support import batch, files
from scenecol.support.batch import Outcome
from scenecol.workflows.segment import expand

# What Finder and Explorer leave in a folder that they have shown.
BROWSER_FILE = re.compile(r"\.DS_Store|\._.*|\.directory|Thumbs\.db|desktop\.ini")
log = logging.getLogger("scenecol")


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
    density: str = summary.DEFAULT_DENSITY,
    *,
    exclude: Sequence[str] = (),
    force: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    patience: float = batch.PATIENCE_SECONDS,
    device: str | None = None,
) -> Outcome:
    """Write a folder in `out` for each film. Without `force`, those that are done are skipped."""
    summary.check_density(density)
    _check_device(device, ray)
    paths = map(Path, [inputs] if isinstance(inputs, str | Path) else inputs)
    found = expand(paths, exclude)
    films = found.films
    out = files.real_path(out)
    files.check_writable(out / summary.RECORD)
    outcome, jobs = Outcome(), []
    outcome.failures += ["A damaged film of the library has no summary."] * found.unreadable
    with progress.task("Looking for finished summaries", len(films)) as advance:
        for index, (film, name) in enumerate(zip(films, _folder_names(films), strict=True)):
            job = _Job(film.path.absolute(), out / name, density, device)
            with outcome.catching():
                if _is_due(job, force):
                    if index in found.stored:
                        check_source(found.stored[index])
                    jobs.append(job)
                else:
                    outcome.unchanged.append(job.folder.name)
            advance(1)
    if workers is None and ray is None:
        workers = _default_workers(len(jobs), device)
    gpu = None if device is None else device == "cuda"
    with closing(batch.run(_summarize, jobs, workers, ray, patience, gpu)) as results:
        for result in results:
            if isinstance(result.error, ModelError | UsageError):  # Each film would meet it.
                raise result.error
            with outcome.catching():
                if result.error:
                    raise result.error
                (outcome.updated if result.value else outcome.added).append(result.item.folder.name)
    return outcome


def _check_device(device: str | None, ray: str | None) -> None:
    if ray is not None and str(device).startswith("cuda:"):
        raise UsageError(f"{device}: Ray chooses each film's GPU. Give --device cuda.")
    if ray is None and device:
        from scenecol.models.devices import pick_device

        pick_device(device)


def _default_workers(films: int, device: str | None) -> int:
    """One for each core, but no more than the GPUs that they share can hold."""
    workers = min(batch.core_count(), films)
    if workers <= batch.WORKERS_PER_GPU or device == "cpu":  # Torch need not be imported.
        return workers
    from scenecol.models.devices import pick_device, usable_gpus

    kind = pick_device(device).type
    if kind == "cpu":
        return workers
    gpus = len(usable_gpus()) if kind == "cuda" and device in (None, "cuda") else 1
    return min(workers, gpus * batch.WORKERS_PER_GPU)


def _folder_names(films: Sequence[FoundFilm]) -> list[Path]:
    """Each film's place, less its extension unless another film or a folder has the same name."""
    bare = [_without_extension(film.relpath) for film in films]
    taken = [*bare, *{parent for name in bare for parent in name.parents}]
    uses = Counter(str(name).casefold() for name in taken)
    owners: dict[str, FoundFilm] = {}
    names = []
    for film, name in zip(films, bare, strict=True):
        names.append(name if uses[str(name).casefold()] == 1 else film.relpath)
        if (other := owners.setdefault(str(names[-1]).casefold(), film)) is not film:
            raise UsageError(
                f"{other.path} and {film.path} would share one summary folder. "
                "Give a folder that holds both, or a separate --out for each."
            )
    return names


def _without_extension(relpath: Path) -> Path:
    """The extension stays on `...mkv`, and where Windows would drop a last dot or space."""
    stem = relpath.stem
    is_unfit = not stem.strip(".") or (sys.platform == "win32" and stem.endswith((".", " ")))
    return relpath if is_unfit else relpath.with_suffix("")


def _is_due(job: _Job, force: bool) -> bool:
    """Whether there is work to do. Raises if doing it would replace what it may not."""
    path = job.folder / summary.RECORD
    held = {entry.name for entry in job.folder.iterdir()} if job.folder.exists() else set()
    if not held:
        return True
    if path.exists() and not force:
        record = files.read_record(path, summary.FORMAT, summary.VERSION)
        if record.get("density") == job.density and summary.is_summary_of(job.film, record, path):
            return False
        raise FormatError(
            f"{job.folder}: holds a summary of another film or density. Give --force to replace it."
        )
    ours = {summary.RECORD, summary.SHEET, summary.FRAMES} if path.exists() else set()
    frames = (frame.name for frame in job.folder.glob(f"{summary.FRAMES}/*"))
    others = (held - ours) | {name for name in frames if not summary.FRAME_NAME.fullmatch(name)}
    if strangers := [name for name in others if not (ours and BROWSER_FILE.fullmatch(name))]:
        raise FormatError(
            f"{job.folder}: holds {min(strangers)}, which is no part of a summary. "
            "Move it, or give another --out."
        )
    return True


def _summarize(job: _Job) -> bool:
    """Say whether an older summary was replaced."""
    result = summary.summarize_film(job.film, job.density, job.device)
    replaces = (job.folder / summary.RECORD).exists()
    summary.write_summary(result, job.folder)
    for warning in result.warnings:
        log.warning(f"{job.film}: {warning}")
    return replaces
