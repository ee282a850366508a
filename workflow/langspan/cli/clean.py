"""`langspan clean`."""

import csv
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from langspan.cli import options
from langspan.errors import InputError
from langspan.project import ROOT


def clean(
    context: typer.Context,
    preset: options.Preset = None,
    configfile: options.Configfile = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", "-n", help="List the files, and remove none.")
    ] = False,
) -> None:
    """Remove a study's outputs that its config no longer makes, or that a run would make again.

    The store stays whole, and so does every file that the workflow did not write or that you have changed.
    Give the options that you run the study with, such as --config.
    """
    from langspan.bookkeeping import records, upkeep
    from langspan.models.checkpoints import PUT_BACK, gone_folders
    from langspan.storage.models import stored_records
    from langspan.storage.output_records import remove

    if records.runs()[0]:
        raise InputError("A study is running in this folder. Clean when it has ended.")
    arguments = [*options.config_arguments(preset, configfile), "--cores", "1", *context.args]
    possible = _plans(["everything"], arguments)
    results = Path(*next(path for path in possible if path.parts[0] == "results").parts[:2])
    for path in sorted(results.glob("models/[!.]*.json")):
        model = next(stored_records(results, path.stem), {})
        if path in possible and (gone := gone_folders(model)):
            raise InputError(f"{gone[0]} is gone, so what is removed might never be made again. {PUT_BACK}")
    present = [str(path) for path in possible if path.exists()]
    # Without Snakemake's records every output is due, though it may well be right.
    plans = _plans(present, arguments) if present and records.recorded(results) else {}
    reasons = {}
    for path, record in upkeep.every_record(results).items():
        output = results / record["made_with"] if "made_with" in record else path
        if output not in possible:
            reasons[path] = "not in the config"
        elif plans.get(output) == "update pending":
            reasons[path] = "outdated"
    reasons |= dict.fromkeys(results.rglob(".partial.*"), "half-written")
    for path, reason in sorted(reasons.items()):
        typer.echo(f"{path}: {reason}")
    if reasons and not dry_run:
        upkeep.copy_outputs_to_store(results)
        remove(results, list(reasons))
    count = "1 file" if len(reasons) == 1 else f"{len(reasons)} files"
    typer.echo(f"{'Would remove' if dry_run else 'Removed'} {count}." if reasons else "Nothing to remove.")


def _plans(targets: list[str], arguments: list[str]) -> dict[Path, str]:
    """Each output behind the targets, and its `plan` in the table of `snakemake --summary`."""
    command = [sys.executable, "-m", "snakemake", *targets, "--snakefile", str(ROOT / "Snakefile")]
    done = subprocess.run([*command, "--summary", *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.stderr.write(done.stderr)
        raise typer.Exit(done.returncode)
    lines = (line for line in done.stdout.splitlines() if "\t" in line)
    rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    return {Path(row["output_file"]): row["plan"] for row in rows}
