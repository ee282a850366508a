"""The last words of `langspan run`: the findings and the report's path, or the cause and the log."""

from collections import defaultdict
from pathlib import Path

from langspan.cli.monitor.state import PREFIX, Failure, State, exception_in

REPORTING = ("all", "extended", "representation", "conditions", "methods")  # the targets with a report
MOST_CAUSES = 3


def findings(state: State, folder: Path) -> list[str]:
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
    by_cause: dict[str, list[Failure]] = defaultdict(list)
    for failure in state.failures.values():
        by_cause[failure.cause].append(failure)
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
