"""`scenecol fit-kernel`."""

from pathlib import Path
from typing import Any

import click

from scenecol.cli.console import quiet_option


@click.command(epilog="Example: scenecol fit-kernel a.mkv a.txt b.mkv b.csv --out mine.safetensors")
@click.argument("paths", metavar="FILM SHOTS [FILM SHOTS]...", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=Path, metavar="FILE", help="A .safetensors file.")
@click.option("--kernel", metavar="NAME", help="ss, dcs, row, cs or fs.")
@click.option("--features", metavar="KIND", help="raw distances, or their sums under the kernel.")
@click.option("--lag", type=int, metavar="L", help="Frames on each side of a boundary: 5 or 10.")
@click.option("--dimensions", type=int, metavar="N", help="Project more features to this many.")
@click.option("--kappa", type=int, metavar="N", help="Votes needed of 11. Fewer find more.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@quiet_option
def fit_kernel(paths: tuple[Path, ...], out: Path, force: bool, **settings: Any) -> None:
    """Fit the kernel shot detector to your own films, each followed by a list of all its shots.

    Use the result with `--detector kernel:FILE`. Settings not given are as in the shipped detector.
    """
    if len(paths) % 2:
        raise click.UsageError("Follow each film with its shot list.")
    from scenecol.workflows.fit_kernel import fit_kernel as fit

    given = {name: value for name, value in settings.items() if value is not None}
    fit(zip(paths[::2], paths[1::2], strict=True), out, force, **given)
    click.echo(f"Use it with --detector kernel:{click.format_filename(out)}")
