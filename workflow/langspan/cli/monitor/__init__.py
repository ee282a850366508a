"""Running Snakemake behind one progress display, stopping it cleanly, and saying how it ended."""

import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from more_itertools import map_reduce

from langspan.bookkeeping.records import runs
from langspan.cli.monitor.display import REDRAW, Display
from langspan.cli.monitor.state import PREFIX, State, exception_in
from langspan.cli.monitor.supervisor import SNAKEMAKE_GRACE, Supervised
from langspan.errors import InputError
from langspan.terminal import DISPLAY_VARIABLE, stream_id

_START = "import sys, langspan.startup, snakemake.cli; sys.argv[0] = 'snakemake'; snakemake.cli.main()"
SNAKEMAKE = [sys.executable, "-c", _START]
PLUGIN_FOLDER = Path(__file__).with_name("plugin")
STOPPED = "Stopped by {}. Finished work is kept, and the same command goes on from there."
REPORTING = ("all", "extended", "representation", "conditions", "methods")  # the targets with a report
MOST_CAUSES = 3


def require_writable(folder: Path) -> None:
    """Refuse a working folder in which Snakemake could not keep its records."""
    records = folder / ".snakemake"
    nearest = next(path for path in (records, *records.absolute().parents) if path.exists()).absolute()
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        raise InputError(f"Cannot write in {nearest}: {error.strerror}.") from None


def unlock_after_kill(folder: Path, arguments: list[str]) -> None:
    """A Snakemake that is killed leaves the folder locked. Lift the lock once no run here is alive."""
    for waited in range(SNAKEMAKE_GRACE + 2):  # a killed `langspan run` leaves it so long to stop
        alive, killed = runs(folder)
        if not (killed and alive):
            break
        if waited == 5:
            print(f"{PREFIX}Waiting for an earlier run in this folder to end.", file=sys.stderr)
        time.sleep(1)
    unlock = [*SNAKEMAKE, "--unlock", *arguments]
    if killed and not alive and not subprocess.run(unlock, capture_output=True, check=False).returncode:
        for path in killed:
            path.unlink(missing_ok=True)


def run_verbose(arguments: list[str]) -> int:
    """Run Snakemake with its own output, and return the exit status."""
    with Supervised([*SNAKEMAKE, *arguments]) as snakemake:
        snakemake.wait()
    return snakemake.status


def run_displayed(arguments: list[str]) -> int:
    """Run Snakemake behind the display, print the findings or the faults, and return the exit status."""
    display = Display()
    state = State(display.say)
    ours, theirs = os.pipe()
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(PLUGIN_FOLDER)]))
    env = os.environ | {"PYTHONPATH": path, DISPLAY_VARIABLE: stream_id(theirs)}
    command = [*SNAKEMAKE, "--logger", "langspan", *arguments]
    # The pipe closes first, so that a Snakemake that is being stopped never waits for a reader.
    with closing(display), Supervised(command, stderr=theirs, env=env) as snakemake, os.fdopen(ours, "rb"):
        os.close(theirs)
        for text in _lines(ours, snakemake):
            if not snakemake.stopped_by:  # after a signal come only its tracebacks
                state.read(text)
            display.show(state, stopping=bool(snakemake.stopped_by))
    if snakemake.stopped_by:
        display.say(PREFIX + STOPPED.format(snakemake.stopped_by.name))
    elif state.folder is None:
        sys.stderr.writelines(f"{text}\n" for text in state.before_start)
    elif snakemake.status:
        if not state.failures:
            require_writable(state.folder)  # Snakemake's own error for a full disk names no path
        display.say("\n".join(faults(state, snakemake.status)))
    else:
        done = display.count(state) if state.total else "Nothing to be done."
        print(done, *_findings(state, state.folder), sep="\n", flush=True)
    return snakemake.status


def _lines(pipe: int, process: Supervised) -> Iterator[str]:
    """The whole lines that have come, at least every `REDRAW` seconds, until the process has ended."""
    unfinished = b""
    while True:
        ended = process.poll() is not None
        ready = select.select([pipe], [], [], 0 if ended else REDRAW)[0]
        read = os.read(pipe, 1 << 20) if ready else b""
        if not read and (ready or ended):  # it is closed, or only a stray process holds it open
            break
        lines, end, unfinished = (unfinished + read).rpartition(b"\n")
        yield (lines + end).decode(errors="replace")
    yield unfinished.decode(errors="replace")
    process.wait()


def _findings(state: State, folder: Path) -> list[str]:
    """What each target's report found, and where it is. `folder` is the working folder."""
    if state.partial:  # a report that is there may be out of date
        return []
    reports, files = [], []
    for target in state.targets or ["all"]:
        if target in REPORTING and state.results:
            own = "" if target in ("all", "extended") else target
            reports.append(folder / state.results / own / "report.html")
        elif Path(target).name in ("report.html", "findings.txt"):
            reports.append((folder / target).with_name("report.html"))
        elif (folder / target).is_file():
            files.append(folder / target)
    lines = [f"File: {_short(file)}" for file in files]
    for report in filter(Path.is_file, dict.fromkeys(reports)):
        if (found := report.with_name("findings.txt")).is_file():
            lines += ["", found.read_text(encoding="utf-8").rstrip()]
        lines += ["", f"Report: {_short(report)}"]
    return lines


def faults(state: State, status: int) -> list[str]:
    """Each distinct cause of a run that ended with this status, with the log of a job that met it."""
    by_cause = map_reduce(state.failures.values(), lambda failure: failure.cause)
    # Where a job has failed, Snakemake's own errors only say so again.
    lines = [] if by_cause else [PREFIX + error for error in list(dict.fromkeys(state.errors))[:MOST_CAUSES]]
    if not (by_cause or lines or state.said):
        lines = [PREFIX + (exception_in(state.output) or f"Snakemake ended with {status}.")]
    if lines and not state.total and any(t not in REPORTING and "/" not in t for t in state.targets):
        lines.append(f"The targets are {', '.join(REPORTING)} and any file of the study.")
    for cause, (first, *others) in list(by_cause.items())[:MOST_CAUSES]:
        if lines or state.said[-1:] != [PREFIX + cause]:  # else the job has just said it
            lines.append(PREFIX + cause)
        alike = f", and {len(others)} more for the same cause" if others else ""
        where = f" Its log: {_short(first.log)}" if first.log else ""
        lines.append(f"The job {first.job} failed{alike}.{where}")
    if rest := sum(map(len, list(by_cause.values())[MOST_CAUSES:])):
        lines.append(f"{rest} more failed for other causes.")
    if state.log and state.log.exists():
        lines.append(f"The whole run's log: {_short(state.log)}")
    return lines


def _short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
