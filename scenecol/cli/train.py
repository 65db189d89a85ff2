"""`scenecol pretrain`, `scenecol finetune` and `scenecol evaluate`."""

from pathlib import Path
from typing import Any

import click

from scenecol.cli.console import printable
from scenecol.cli.options import device_option, model_option, quiet_option

library_argument = click.argument("library", type=Path)
overrides_argument = click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
out_option = click.option(
    "--out", required=True, type=Path, metavar="DIR", help="The new model's folder."
)
restart_option = click.option(
    "--force", is_flag=True, help="Start again, replacing what --out holds."
)


@click.command(epilog="Example: scenecol pretrain library --out model epochs=3")
@library_argument
@overrides_argument
@out_option
@click.option("--split", metavar="NAME", help="Learn from this split alone.  [default: all films]")
@click.option(
    "--config", "preset", metavar="NAME_OR_FILE", help="default, gpu, shotcol or a YAML file."
)
@restart_option
@device_option
@quiet_option
def pretrain(**options: Any) -> None:
    """Adapt the encoders to a library's films, without labels.

    The result is a whole model for `segment-scenes --model`. The same command again resumes.
    """
    from scenecol.train.pretrain import run

    run.pretrain(**options)
    click.echo(f"The model is in {click.format_filename(options['out'])}")


@click.command(epilog="Example: scenecol finetune library --out tuned")
@library_argument
@overrides_argument
@out_option
@model_option
@click.option(
    "--config", "preset", metavar="NAME_OR_FILE", help="default, large, shotcol or a YAML file."
)
@restart_option
@device_option
@quiet_option
def finetune(**options: Any) -> None:
    """Train a model's head on a library's labelled films.

    The result is a whole model for `segment-scenes --model`. The same command again resumes.
    """
    from scenecol.train.finetune import run

    tuned = run.finetune(**options)
    click.echo(run.describe_outcome(tuned))
    click.echo(f"The model is in {click.format_filename(options['out'])}")


@click.command(epilog="Example: scenecol evaluate library --model tuned -o report.html")
@library_argument
@model_option
@click.option(
    "--split",
    metavar="NAME",
    help="A split, or all.  [default: the films that the model was not trained on]",
)
@click.option(
    "-o", "outputs", multiple=True, type=Path, metavar="PATH", help="A .json or .html report."
)
@click.option("--force", is_flag=True, help="Replace an existing report.")
@device_option
@quiet_option
def evaluate(
    library: Path,
    model: Path | None,
    split: str | None,
    outputs: tuple[Path, ...],
    force: bool,
    device: str | None,
) -> None:
    """Score a model against a library's labels, as the papers do."""
    from scenecol.library.paths import stored_paths
    from scenecol.train import evaluation, report

    report.check_outputs(outputs, force, stored_paths(library, model))
    result = evaluation.evaluate(library, model, split, device)
    for path in outputs:
        report.write(result, path)
    if report.STANDARD_OUTPUT not in outputs:
        click.echo("\n".join(map(printable, report.table(result))))
