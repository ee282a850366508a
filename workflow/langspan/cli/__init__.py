"""The `langspan` command. Each subcommand is a function in the module of its name."""

import errno
import os
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from langspan.errors import InputError
from langspan.project import needs_full_install

LIGHT = ("score", "compare", "audit")  # the commands that `pip install ./light` is enough for
CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_PASSING_ON = {"context_settings": {"allow_extra_args": True, "ignore_unknown_options": True}}  # to Snakemake
COMMANDS: dict[str, dict[str, Any]] = {
    "run": _PASSING_ON | {"options_metavar": "[OPTIONS] [TARGET]..."},
    "clean": _PASSING_ON,
    **{name: {} for name in ("plan", "doctor", *LIGHT)},
}


class _Commands(TyperGroup):
    """Imports only the subcommand that is asked for, so that `run` does not wait for the scorer."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:  # all, to suggest the nearest
            one = typer.Typer(add_completion=False, rich_markup_mode=None)
            one.command(**COMMANDS[name])(getattr(import_module(f"langspan.cli.{name}"), name))
            self.commands[name] = typer.main.get_command(one)
        return self.commands.get(cmd_name)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"langspan {version('langspan')}")
        raise typer.Exit


@app.callback()
def _langspan(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Did a multilingual accuracy gain improve the model, or only change its language?"""
    name = context.invoked_subcommand
    if name not in LIGHT and (advice := needs_full_install(f"`{name}`", "torch", "snakemake")):
        raise InputError(advice)


def main() -> None:
    """Run the command. Bad input, a full disk or a folder that is closed to us gives one message.

    Commands print with `typer.echo`, which flushes, and so fails while that can still be told.
    """
    try:
        app(prog_name="langspan")  # which exits
    except InputError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        if not (advice := needs_full_install("This option", error.name)):
            raise
        message = advice
    except OSError as error:
        if error.filename is None and error.errno not in CANNOT_WRITE:
            raise
        message = f"{error.filename or _unnamed_file()}: {error.strerror}."
    print(f"langspan: {message}", file=sys.stderr)
    sys.exit(2)


def _unnamed_file() -> str:
    """What a write failed on. Python names a file only when opening it fails."""
    try:
        print(flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again as it exits
        return "Standard output"
    return "A file cannot be written"
