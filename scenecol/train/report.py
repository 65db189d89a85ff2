"""An evaluation as a table, as JSON and as a page."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scenecol.errors import UsageError
from scenecol.formats.table import aligned
from scenecol.library.film import StoredFilm
from scenecol.support import files
from scenecol.support.templates import render_template
from scenecol.timeline.material import MIDDLE_KEYFRAME
from scenecol.timeline.timecode import format_time
from scenecol.train import metrics
from scenecol.train.evaluation import Evaluation, pool_cuts

FORMAT = "scenecol.evaluation"
VERSION = 1
STANDARD_OUTPUT = Path("-")
MISTAKES_SHOWN = 8
SHOTS_SHOWN_EACH_SIDE = 2
CURVE_POINTS = 400
# The keys of the figures that depend on a threshold, and their titles.
AT_A_THRESHOLD = {"f1": "F1", "miou": "mIoU", "recall": "Recall", "recall_at_3s": "Recall@3s"}


class Mistake(NamedTuple):
    score: float
    film: StoredFilm
    cut: int


def check_outputs(paths: Sequence[Path], force: bool, inputs: Sequence[Path] = ()) -> None:
    """Refuse, before the films are scored, a path that `write` could not or may not write."""
    for path in paths:
        if path == STANDARD_OUTPUT:
            continue
        if path.suffix.lower() not in (".json", ".html"):
            raise UsageError(f"{path}: is no kind of report. End the name with .json or .html.")
        files.check_output(path, force, inputs)


def write(evaluation: Evaluation, path: Path) -> None:
    """Write a page to an .html file, and JSON to any other, or to standard output for `-`."""
    if path == STANDARD_OUTPUT:
        print(json.dumps({"format": FORMAT, "version": VERSION} | evaluation.record(), indent=1))
    elif path.suffix.lower() == ".html":
        files.write_bytes(path, page(evaluation).encode(errors="replace"))
    else:
        files.write_record(path, FORMAT, VERSION, evaluation.record())


def table(evaluation: Evaluation) -> list[str]:
    record = evaluation.record()
    lines = aligned(_rows(record), left={"Film"}).splitlines()
    return [*lines, "", *_summary(record)]


def page(evaluation: Evaluation) -> str:
    record = evaluation.record()
    curve = metrics.precision_recall(*pool_cuts(evaluation.films))
    points = 100 * np.column_stack([curve.recall, 1 - curve.precision]).round(4)  # SVG's y is down.
    # The curve changes fastest at its start, so most of the points are taken from there.
    ranks = np.geomspace(1, len(points), CURVE_POINTS).round().astype(int)
    own_point = np.abs(curve.thresholds - evaluation.threshold).argmin()
    return render_template(
        "train/report.html",
        summary=_summary(record),
        warnings=evaluation.warnings,
        rows=_rows(record),
        curve=points[np.unique(ranks) - 1],
        chosen=points[own_point],
        mistakes={
            "False boundaries": _worst_mistakes(evaluation, at_boundaries=False),
            "Missed boundaries": _worst_mistakes(evaluation, at_boundaries=True),
        },
    )


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def _rows(record: dict[str, Any]) -> list[dict[str, str]]:
    titles = {"ap": "AP", "auc": "AUC"} | AT_A_THRESHOLD
    totals: dict[str, Any] = record | {"name": "All"}
    rows = []
    for figures in [*record["films"], totals]:
        row = {
            "Film": figures["name"],
            "Cuts": str(figures["boundaries"]),
            "Boundaries": str(figures["positives"]),
        }
        rows.append(row | {title: percent(figures[key]) for key, title in titles.items()})
    return rows


def _summary(record: dict[str, Any]) -> list[str]:
    mean = percent(record["mean_ap"])
    low, high = record["mean_ap_interval"]
    if low is not None:
        mean += f" (95% interval {percent(low)} to {percent(high)})"
    own = record["calibrated"]
    figures = ", ".join(f"{title} {percent(own[key])}" for key, title in AT_A_THRESHOLD.items())
    return [
        f"Pooled AP {percent(record['ap'])}; mean over films {mean}.",
        f"The table uses the papers' threshold, {record['threshold']}.",
        f"At the model's own, {own['threshold']:.2f}: {figures}.",
    ]


def _worst_mistakes(evaluation: Evaluation, at_boundaries: bool) -> list[dict[str, Any]]:
    """The missed boundaries with the lowest scores, or the false ones with the highest."""
    mistakes = []
    for scored in evaluation.films:
        is_wrong = (scored.scores > evaluation.threshold) != scored.truth
        cuts = np.flatnonzero(is_wrong & (scored.truth == at_boundaries))
        mistakes += [Mistake(scored.scores[cut], scored.film, int(cut)) for cut in cuts]
    mistakes.sort(key=lambda mistake: mistake.score, reverse=not at_boundaries)
    return [_illustrate(mistake) for mistake in mistakes[:MISTAKES_SHOWN]]


def _illustrate(mistake: Mistake) -> dict[str, Any]:
    """Return what the page shows of a mistake, with the shots on each side as base64 JPEGs."""
    score, film, cut = mistake
    sides = []
    if film.keyframes:
        shots = range(film.shot_count)
        before = shots[: cut + 1][-SHOTS_SHOWN_EACH_SIDE:]
        after = shots[cut + 1 :][:SHOTS_SHOWN_EACH_SIDE]
        for side in (before, after):
            jpegs = [film.keyframes.jpeg(shot, MIDDLE_KEYFRAME) for shot in side]
            sides.append([base64.b64encode(jpeg).decode() for jpeg in jpegs])
    time = format_time(film.timeline.shots[cut].end)
    return {"name": film.name, "time": time, "score": score, "sides": sides}
