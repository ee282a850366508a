"""Snakemake in a fork of a process that has imported it already. A short run is half imports."""

import atexit
import multiprocessing
import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import NamedTemporaryFile

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        *("snakemake.cli", "snakemake.persistence", "snakemake_executor_plugin_slurm", "smart_open", "pulp"),
        *("langspan.bookkeeping.code", "langspan.bookkeeping.planned", "langspan.cluster.slurm", "pytest"),
        *("snakemake.report.html_reporter", "snakemake.profiles", "snakemake.storage", "yte"),
        *("langspan.config.as_run", "langspan.methods.experiment", "langspan.stages.scores", "babel.dates"),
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
    if PathFinder.find_spec("langspan").origin != sys.modules["langspan"].__file__:  # a test's own copy
        for name in [name for name in sys.modules if name.partition(".")[0] == "langspan"]:
            del sys.modules[name]
    sys.argv = ["snakemake", *arguments]
    file = os.open(output, os.O_WRONLY | os.O_APPEND)
    os.dup2(file, sys.stdout.fileno())
    os.dup2(file, sys.stderr.fileno())
    try:
        main(arguments)
    finally:
        atexit._run_exitfuncs()  # a fork leaves without them
