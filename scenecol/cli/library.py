"""`scenecol ingest`, `scenecol import`, `scenecol export` and `scenecol info`."""

import json
from pathlib import Path
from typing import Any

import click

from scenecol.cli.console import print_outcome, printable
from scenecol.cli.options import (
    detector_option,
    exclude_option,
    inputs_argument,
    quiet_option,
    worker_options,
)
from scenecol.timeline.timecode import short_time

library_option = click.option(
    "--library", required=True, type=Path, metavar="DIR", help="The library's folder."
)
force_option = click.option("--force", is_flag=True, help="Replace what the library already has.")


@click.command(epilog="Example: scenecol ingest ~/films --library library")
@inputs_argument
@library_option
@detector_option
@exclude_option
@worker_options("one a core")
@quiet_option
def ingest(**options: Any) -> int:
    """Add films, and folders of films, to a library.

    Films that it already has are skipped, even if they have moved or their tags have changed.
    """
    from scenecol.workflows.ingest.command import ingest_films

    return print_outcome(ingest_films(**options))


@click.group("import", epilog="Example: scenecol import labels movie.xml --library library")
def import_() -> None:
    """Add features, labels, splits or MovieNet to a library."""


@import_.command(epilog="Example: scenecol import features embeddings --library library")
@click.argument("source", type=Path, metavar="DIR")
@library_option
@force_option
@quiet_option
def features(**options: Any) -> int:
    """Add your own embeddings: a NAME.npz for each film.

    Each holds `shots` (N x 2: first and last frame), `fps`, perhaps `labels` (N-1), and an N x D
    array for each modality. A film that is already in the library gains the modalities.
    """
    from scenecol.library.importers.features import import_features

    return print_outcome(import_features(**options))


@import_.command(epilog="Example: scenecol import movienet /data/movienet --library library")
@click.argument("root", type=Path)
@library_option
@force_option
@quiet_option
def movienet(**options: Any) -> int:
    """Add whichever parts of MovieNet are in ROOT. Keyframes stay where they are."""
    from scenecol.library.importers.movienet import import_movienet

    return print_outcome(import_movienet(**options))


@import_.command(epilog="Example: scenecol import labels movie.xml other.csv --library library")
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="FILE...")
@library_option
@click.option("--film", metavar="NAME", help="The film, if the file is not named after it.")
@click.option("--partial", is_flag=True, help="Only some boundaries are marked, as by ad breaks.")
@force_option
@quiet_option
def labels(**options: Any) -> int:
    """Mark where scenes start, from chapter files, films' own chapters, or lists of times."""
    from scenecol.workflows.labels import import_labels

    return print_outcome(import_labels(**options))


@import_.command(epilog="Example: scenecol import splits splits.json --library library")
@click.argument("file", type=Path)
@library_option
@force_option
@quiet_option
def splits(file: Path, library: Path, force: bool) -> None:
    """Name sets of films: JSON like {"train": ["a"], "test": ["b"]}, or rows of film,split."""
    from scenecol.library.importers.splits import import_splits

    for split, count in import_splits(file, library, force).items():
        click.echo(printable(f"{split}: {count} films"))


@click.group(epilog="Example: scenecol export labels --library library --out labels")
def export() -> None:
    """Write a library's labels as lists."""


@export.command("labels", epilog="Example: scenecol export labels --library library --out labels")
@library_option
@click.option("--out", required=True, type=Path, metavar="DIR", help="The folder for the lists.")
@click.option("--force", is_flag=True, help="Replace lists that hold other labels.")
@quiet_option
def labels_as_lists(**options: Any) -> int:
    """Write a CSV list for each labelled film. `scenecol import labels` reads them back."""
    from scenecol.workflows.labels import export_labels

    return print_outcome(export_labels(**options))


@click.command(epilog="Example: scenecol info library")
@click.argument("library", type=Path)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each film's id and source.")
def info(library: Path, as_json: bool) -> None:
    """List a library's films, with their modalities, labels and splits."""
    from scenecol.formats.table import aligned
    from scenecol.library.overview import overview
    from scenecol.library.store import Library

    summary = overview(Library(library))
    if as_json:
        click.echo(json.dumps(summary, indent=1))
        return
    rows = [_film_row(film) for film in summary["films"]]
    if rows:
        click.echo(aligned(rows, left={"Film", "Modalities", "Splits"}))
    click.echo(
        f"{len(rows)} films, {summary['labelled']} labelled; "
        f"{summary['shots']} shots; {short_time(summary['duration'])}"
    )
    for split, counts in summary["splits"].items():
        click.echo(printable(f"Split {split}: {counts['found']} of its {counts['listed']} films"))


def _film_row(film: dict[str, Any]) -> dict[str, str]:
    boundaries = "unlabelled" if film["boundaries"] is None else str(film["boundaries"])
    row = {
        "Film": film["name"],
        "Shots": str(film["shots"]),
        "Length": short_time(film["duration"]),
        "Boundaries": f"{boundaries} (partial)" if film["partial"] else boundaries,
        "Modalities": ", ".join(film["modalities"]),
        "Splits": ", ".join(film["splits"]),
    }
    return {heading: printable(cell) for heading, cell in row.items()}
