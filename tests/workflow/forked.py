"""Snakemake in a fork of a process that has imported it already. A short run is half imports."""

import atexit
import multiprocessing
import os
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import NamedTemporaryFile

FORKS = multiprocessing.get_context("forkserver")
# Nothing of langspan: a test may run another copy of it.
FORKS.set_forkserver_preload(
    [
        *("snakemake.cli", "snakemake.persistence", "snakemake_executor_plugin_slurm", "smart_open", "pulp"),
        *("polars", "pydantic.main", "grimp", "pytest"),
    ]
)


def run_snakemake(folder, arguments, env):
    """As `python -m snakemake`, with stdout and stderr together."""
    with NamedTemporaryFile("r", encoding="utf-8") as output:
        process = FORKS.Process(target=_main, args=(str(folder), arguments, env, output.name))
        process.start()
        process.join()
        return CompletedProcess(arguments, process.exitcode, output.read())


def _main(folder, arguments, env, output):
    from snakemake.cli import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path.remove(str(Path(__file__).parents[1]))
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    sys.argv = ["snakemake", *arguments]
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, sys.stdout.fileno())
    os.dup2(file, sys.stderr.fileno())
    try:
        main(arguments)
    finally:
        atexit._run_exitfuncs()  # a fork leaves without them
