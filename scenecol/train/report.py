"""An evaluation as a table, as JSON and as a page."""

import base64
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scenecol.errors import UsageError
from scenecol.formats.table import aligned
from scenecol.support import files
from scenecol.support.templates import render_template
from scenecol.timeline.timecode import format_time
from scenecol.train import metrics
from scenecol.train.evaluation import Evaluation, pooled

FORMAT, VERSION = "scenecol.evaluation", 1
STANDARD_OUTPUT = Path("-")
MISTAKES_SHOWN = 8
CURVE_POINTS = 400
AT_A_THRESHOLD = {"f1": "F1", "miou": "mIoU", "recall": "Recall", "recall_at_3s": "Recall@3s"}


def check_outputs(paths: Sequence[Path], force: bool, inputs: Sequence[Path] = ()) -> None:
    for path in (path for path in paths if path != STANDARD_OUTPUT):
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
    return [*aligned(_rows(record), left={"Film"}).splitlines(), "", *_summary(record)]


def page(evaluation: Evaluation) -> str:
    record = evaluation.record()
    precision, recall, thresholds = metrics.precision_recall(*pooled(evaluation.films))
    points = np.column_stack([recall, 1 - precision]).round(4) * 100
    return render_template(
        "train/report.html",
        summary=_summary(record),
        warnings=evaluation.warnings,
        rows=_rows(record),
        curve=points[np.unique(np.geomspace(1, len(points), CURVE_POINTS).round().astype(int)) - 1],
        chosen=points[np.abs(thresholds - evaluation.threshold).argmin()],
        mistakes={
            "False boundaries": list(_worst(evaluation, is_boundary=False)),
            "Missed boundaries": list(_worst(evaluation, is_boundary=True)),
        },
    )


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def _rows(record: dict[str, Any]) -> list[dict[str, str]]:
    films: list[dict[str, Any]] = [*record["films"], record | {"name": "All"}]
    titles = {"ap": "AP", "auc": "AUC"} | AT_A_THRESHOLD
    return [
        {
            "Film": film["name"],
            "Cuts": str(film["boundaries"]),
            "Boundaries": str(film["positives"]),
        }
        | {title: percent(film[key]) for key, title in titles.items()}
        for film in films
    ]


def _summary(record: dict[str, Any]) -> list[str]:
    low, high = record["mean_ap_interval"]
    interval = "" if low is None else f" (95% interval {percent(low)} to {percent(high)})"
    own = record["calibrated"]
    figures = ", ".join(f"{name} {percent(own[key])}" for key, name in AT_A_THRESHOLD.items())
    mean = percent(record["mean_ap"]) + interval
    return [
        f"Pooled AP {percent(record['ap'])}; mean over films {mean}.",
        f"The table uses the papers' threshold, {record['threshold']}.",
        f"At the model's own, {own['threshold']:.2f}: {figures}.",
    ]


def _worst(evaluation: Evaluation, is_boundary: bool) -> Iterator[dict[str, Any]]:
    """The most confident mistakes of one kind, each with two shots on either side."""
    wrong = [
        (film.scores[cut], film.film, int(cut))
        for film in evaluation.films
        for cut in np.flatnonzero((film.scores > evaluation.threshold) != film.truth)
        if film.truth[cut] == is_boundary
    ]
    wrong.sort(key=lambda mistake: mistake[0], reverse=not is_boundary)
    for score, film, cut in wrong[:MISTAKES_SHOWN]:
        sides = [range(max(cut - 1, 0), cut + 1), range(cut + 1, min(cut + 3, film.shot_count))]
        yield {
            "name": film.name,
            "time": format_time(film.timeline.shots[cut].end),
            "score": score,
            "sides": [
                [base64.b64encode(film.keyframes.jpeg(shot, 1)).decode() for shot in side]
                for side in sides
                if film.keyframes
            ],
        }
