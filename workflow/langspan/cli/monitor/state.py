"""What is known of a running workflow, from Snakemake's events and its jobs' standard error."""

import json
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from langspan.terminal import EVENT_MARK, INDENT

PREFIX = "langspan: "
TRACEBACK = re.compile(r"(?m)^Traceback \(most recent call last\):\n(?:(?:[ \t].*)?\n)*(\S.*)")
NO_MESSAGE = "It ended without a message, as when the system kills a job that has run out of memory."
# Jobs share one pipe, so only its indent tells a message's further lines from what another job wrote.
MESSAGE = re.compile(rf"(?m)^{PREFIX}.*(?:\n{INDENT}.*)*")
EVENT_PIECE = re.compile(rf"{EVENT_MARK}(\d+) (\d+) (.*)\n")


def exception_in(text: str) -> str | None:
    """The name and message of the exception in the last Python traceback of `text`."""
    return next(reversed(TRACEBACK.findall(text)), None)


def cause_of_failure(log: Path | None, scheduler: str | None, output: str) -> str:
    """The error in the job's log, else what the cluster's scheduler said.

    `output` is the recent standard error of all jobs; it helps where a job died before it had a log.
    """
    text = log.read_text(encoding="utf-8", errors="replace") if log else ""
    *_, mark, message = f"\n{text}".rpartition(f"\n{PREFIX}")
    cause = exception_in(message) or (message if mark else scheduler or exception_in(output))
    return (cause or NO_MESSAGE).strip()


class Failure(NamedTuple):
    """A job that failed, why, and its log."""

    job: str
    cause: str
    log: Path | None


class State:
    """The workflow's progress and faults. `say` is called once with each thing to tell the user at once."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.folder: Path | None = None  # the working folder, known once the workflow has started
        self.results: str | None = None  # the study's folder in it, which the Snakefile announces
        self.targets: list[str] = []
        self.partial = False  # whether the targets can be out of date after the run, as with --until
        self.done = self.total = 0
        self.running: dict[int, str] = {}
        self.bars: dict[str, str] = {}
        self.failures: dict[int, Failure] = {}
        self.errors: list[str] = []  # Snakemake's own
        self.said: list[str] = []
        self.before_start: list[str] = []  # Snakemake's notes, which are the answer if no workflow starts
        self.output = ""  # the end of the jobs' standard error
        self.log: Path | None = None  # of the whole run
        self._say = say
        self._begun: dict[str, str] = {}  # by sender, the pieces so far of a long event

    def read(self, text: str) -> None:
        """Take in whole lines of the standard error that Snakemake's events and its jobs share."""
        position = 0
        for found in EVENT_PIECE.finditer(text):
            self._read_output(text[position : found.start()])
            position = found.end()
            sender, left, piece = found.groups()
            self._begun[sender] = self._begun.get(sender, "") + piece
            if left == "0":
                self.read_event(json.loads(self._begun.pop(sender)))
        self._read_output(text[position:])

    def _read_output(self, text: str) -> None:
        if not text:
            return
        if self.folder is None:  # a dry run, a question such as --summary, or a fault in the config
            self._say(text.removesuffix("\n"))
            return
        # A message can follow a library's unfinished progress bar on its line.
        for message in MESSAGE.findall(re.sub(rf"(\r.*?)({PREFIX})", r"\1\n\2", text)):
            self._say_once(message.replace(f"\n{INDENT}", "\n"))
        self.output = (self.output + text)[-20_000:]
        self._write_log(re.sub(r".*\r(?=.)", "", text))  # of a line that was redrawn, the last state

    def read_event(self, event: dict[str, Any]) -> None:
        """Take in one event of the logger plugin, or of a job's bar."""
        text = event.get("text", "")
        match event["event"]:
            case "workflow_started":
                self.folder = Path(event["folder"])
                self.targets, self.partial = event["targets"], event["partial"]
                self.log = self.folder / f".snakemake/log/{datetime.now():%Y-%m-%dT%H%M%S.%f}.langspan.log"
            case "bar":
                bars = self.bars | {event["key"]: event["state"]}
                self.bars = {key: state for key, state in bars.items() if state}
            case "run_info":
                self.total = event.get("stats", {}).get("total", self.total)
            case "progress":  # under --until, its total counts jobs that will not run
                self.done, self.total = event["done"], self.total if self.partial else event["total"]
            case "job_info":
                self._start(event)
            case "job_finished":
                self.running.pop(event["job_id"], None)
            case "job_error":
                self._fail(event)
            case _ if "results" in event:
                self.results = event["results"]
            case _ if self.folder is None and event["level"] < logging.WARNING:
                self.before_start.append(text)
            case _ if self.folder is None:
                self._say(text)
            case _ if event["level"] >= logging.ERROR:
                self.errors.append(exception_in(text) or text.strip())
            case _ if event["level"] == logging.WARNING:
                self._say_once(f"snakemake: {text.strip()}")
        if text not in ("", "None"):
            self._write_log(f"{text}\n")

    def _start(self, event: dict[str, Any]) -> None:
        self.running[event["jobid"]] = " ".join([event["rule_name"], *map(str, event["wildcards"].values())])
        if failure := self.failures.pop(event["jobid"], None):
            self.errors.clear()
            self._say_once(f"The job {failure.job} failed, and is tried again: {failure.cause}")

    def _fail(self, event: dict[str, Any]) -> None:
        if self.folder is None or event["jobid"] in self.failures:
            return
        logs = [self.folder / name for name in event["log"] if name]  # the rule's, then the scheduler's
        log = next((path for path in logs if path.is_file() and path.stat().st_size), None)
        cause = cause_of_failure(log, event["rule_msg"], self.output)
        job = self.running.pop(event["jobid"], event["rule_name"])
        self.failures[event["jobid"]] = Failure(job, cause, log)
        self.bars.clear()  # a job that was killed left its bar open; the others redraw theirs

    def _say_once(self, message: str) -> None:
        if message not in self.said:
            self.said.append(message)
            self._say(message)

    def _write_log(self, text: str) -> None:
        if self.log:
            with suppress(OSError):  # on a full disk, the job that fails says so
                self.log.parent.mkdir(parents=True, exist_ok=True)
                with self.log.open("a", encoding="utf-8", errors="replace") as file:
                    file.write(text)
