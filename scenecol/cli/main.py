"""The two programs. A command's module is imported only when it is named."""

import importlib

import click

from scenecol.cli.console import run

COMMANDS = {
    "segment": "segment:segment",
    "shots": "segment:shots",
    "fit-kernel": "segment:fit_kernel",
    "chapters": "chapters:chapters",
    "clips": "chapters:clips",
    "ingest": "library:ingest",
    "import": "library:import_",
    "export": "library:export",
    "info": "library:info",
    "pretrain": "train:pretrain",
    "finetune": "train:finetune",
    "evaluate": "train:evaluate",
    "summarize": "archive:summarize",
    "tag": "archive:tag",
    "search": "archive:search",
    "doctor": "doctor:doctor",
}


def load_command(name: str) -> click.Command:
    module, attribute = COMMANDS[name].split(":")
    return getattr(importlib.import_module(f"scenecol.cli.{module}"), attribute)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in COMMANDS else None


@click.group(cls=LazyGroup, epilog="Example: scenecol segment movie.mkv -o chapters.xml")
@click.version_option(package_name="scenecol")
def group() -> None:
    """Find a film's shots and story scenes, and train on your own films."""


def scenecol() -> None:
    run(group)


def segment_scenes() -> None:
    run(click.version_option(package_name="scenecol")(load_command("segment")))
