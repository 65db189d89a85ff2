"""`scenecol pretrain`."""

from pathlib import Path

import click

from scenecol.cli.console import device_option, quiet_option


@click.command(epilog="Example: scenecol pretrain library --out model epochs=3")
@click.argument("library", type=Path)
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--out", required=True, type=Path, metavar="DIR", help="The model's folder.")
@click.option("--split", metavar="NAME", help="Learn from this split alone.  [default: all films]")
@click.option("--config", metavar="NAME_OR_FILE", help="default, gpu, shotcol or a YAML file.")
@click.option("--force", is_flag=True, help="Start again, replacing what --out holds.")
@device_option
@quiet_option
def pretrain(
    library: Path,
    overrides: tuple[str, ...],
    out: Path,
    split: str | None,
    config: str | None,
    force: bool,
    device: str | None,
) -> None:
    """Adapt the encoders to a library's films, without labels.

    The result is a whole model for `segment-scenes --model`. The same command again resumes.
    """
    from scenecol.train.pretrain import run

    run.pretrain(library, out, split, config, overrides, device, force)
    click.echo(f"The model is in {click.format_filename(out)}")
