"""`scenecol finetune` and `scenecol evaluate`."""

from pathlib import Path

import click

from scenecol.cli.console import device_option, printable, quiet_option

model_option = click.option(
    "--model", type=Path, metavar="DIR", help="A model's folder.  [default: the shipped model]"
)


@click.command(epilog="Example: scenecol finetune library --out tuned")
@click.argument("library", type=Path)
@click.argument("overrides", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("--out", required=True, type=Path, metavar="DIR", help="The new model's folder.")
@model_option
@click.option("--config", metavar="NAME_OR_FILE", help="default, large, shotcol or a YAML file.")
@click.option("--force", is_flag=True, help="Start again, replacing what --out holds.")
@device_option
@quiet_option
def finetune(
    library: Path,
    overrides: tuple[str, ...],
    out: Path,
    model: Path | None,
    config: str | None,
    force: bool,
    device: str | None,
) -> None:
    """Train a model's head on a library's labelled films.

    The result is a whole model for `segment-scenes --model`. The same command again resumes.
    """
    from scenecol.train.finetune import run

    tuned = run.finetune(library, out, model, config, overrides, device, force)
    click.echo(run.verdict(tuned))
    click.echo(f"The model is in {click.format_filename(out)}")


@click.command(epilog="Example: scenecol evaluate library --model tuned -o report.html")
@click.argument("library", type=Path)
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
