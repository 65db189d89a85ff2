"""`scenecol doctor`."""

from pathlib import Path

import click

from scenecol.cli.console import printable


@click.command(epilog="Example: scenecol doctor --model my-model")
@click.option(
    "--model", type=click.Path(path_type=Path), metavar="DIR", help="Check this model instead."
)
def doctor(model: Path | None) -> int:
    """Check the installation, and fetch the pretrained networks for offline use."""
    from scenecol.doctor import examine

    faults = 0
    for subject, is_sound, detail in examine(model):
        click.echo(f"{'ok' if is_sound else 'FAULT':6}{subject:10}{printable(detail)}")
        faults += not is_sound
    return min(faults, 1)
