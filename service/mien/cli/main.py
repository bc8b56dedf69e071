"""Dispatch to a subcommand, importing only the one that runs."""

import importlib
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from mien_sensors.errors import InputError

# Each is a function of that name, in a module of that name.
COMMANDS = ("serve", "analyze", "record", "push", "simulate", "train", "evaluate", "gateway", "doctor")
EXIT_BAD_INPUT = 2


class _LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            return None
        single = typer.Typer(add_completion=False)
        single.command(cmd_name)(getattr(importlib.import_module(f"mien.cli.{cmd_name}"), cmd_name))
        return typer.main.get_command(single)


app = typer.Typer(
    cls=_LazyCommands, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("mien"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Facial expression and action unit posteriors from depth cameras, webcams and recordings."""


def main() -> None:
    """Run the command line. Bad input ends it with one line and status 2."""
    try:
        app(prog_name="mien")
    except InputError as error:
        print(f"mien: {error}", file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
