"""`langspan run`: a study's workflow, in the current folder."""

import os
import sys
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import typer

from langspan.cli import options
from langspan.project import ROOT

PLACEMENT = ("--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e")


def run(
    context: typer.Context,
    preset: options.Preset = None,
    configfile: options.Configfile = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Print Snakemake's own output in place of the progress display.")
    ] = False,
) -> None:
    """Run a study into ./results, and print what it found.

    \b
    Targets:
      all             the tables, figures and report (the default)
      extended        also the matched controls and the per-language search
      representation  capture, probes and their report, with no generation
      conditions      the prompt conditions alone, which fit nothing and run on a chat API too
      methods         your own methods, from the config's `methods`
      FILE            any one file, such as results/demo/tables/table1.csv

    Other options go to Snakemake, such as --dry-run, --cores 4 (by default all) or --profile slurm; -h lists
    them. Ctrl-C stops every job, and the same command goes on from what was finished.
    """
    from langspan.bookkeeping import records
    from langspan.cli import monitor

    given = _words(context.args)
    folder = Path(next((value for name, value in pairwise(given) if name in ("--directory", "-d")), "."))
    monitor.require_writable(folder)
    # The user's arguments come last and win. A single-valued option ends --configfile's list before them.
    arguments = options.config_arguments(preset, configfile)
    if not os.environ.get("SNAKEMAKE_PROFILE") and not any(a.startswith(PLACEMENT) for a in given):
        arguments += ["--cores", "all"]
    if not {"--ignore-incomplete", "--ii"} & set(given):
        arguments.append("--rerun-incomplete")  # else a stopped job's outputs would bar the next run
    arguments += ["--scheduler", "greedy"]  # the default starts a solver before each job
    arguments += ["--snakefile", str(ROOT / "Snakefile"), *_with_shipped_profile(given)]
    monitor.unlock_after_kill(folder, arguments)
    with records.running(folder):
        status = monitor.run_verbose(arguments) if verbose else monitor.run_displayed(arguments)
    raise typer.Exit(status)


def _words(arguments: list[str]) -> list[str]:
    """The arguments, with the values that are read here apart from their options.

    It puts back the `--` that typer drops, which tells Snakemake where a list such as --config's ends.
    """
    if "--" in sys.argv and (after := len(sys.argv) - 1 - sys.argv.index("--")):
        arguments = [*arguments[:-after], "--", *arguments[-after:]]
    words: list[str] = []
    for argument in arguments:
        is_joined = argument.startswith(("--directory=", "--profile="))
        words += argument.split("=", 1) if is_joined else [argument]
    return words


def _with_shipped_profile(words: list[str]) -> list[str]:
    """`--profile slurm` means the shipped profile, unless the current folder has one of that name."""
    profile = "slurm" if Path("slurm").is_dir() else str(ROOT / "profiles" / "slurm")
    pairs = pairwise(["", *words])
    return [profile if (before, word) == ("--profile", "slurm") else word for before, word in pairs]
