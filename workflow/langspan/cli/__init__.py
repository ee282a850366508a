"""The `langspan` command. Each subcommand imports the library only when it runs."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from langspan.cli.compare import compare
from langspan.cli.plan import plan
from langspan.cli.run import run
from langspan.cli.score import score
from langspan.errors import InputError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(run)
for command in (plan, score, compare):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"langspan {version('langspan')}")
        raise typer.Exit


@app.callback()
def _langspan(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Did a multilingual accuracy gain improve the model, or only change its language?"""


def main() -> None:
    try:
        app(prog_name="langspan")
    except InputError as error:
        print(f"langspan: {error}", file=sys.stderr)
        sys.exit(2)
