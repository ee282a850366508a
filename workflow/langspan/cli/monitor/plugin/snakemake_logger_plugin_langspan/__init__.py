"""A Snakemake logger plugin that sends the workflow's events to `langspan run`, as lines of JSON.

Snakemake finds a plugin by this package's name, so `langspan run` puts the folder above on `PYTHONPATH`.
"""

import atexit
import json
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

EVENTS_VARIABLE = "LANGSPAN_EVENTS"  # the descriptor of the pipe to write to
FIELDS = ("jobid", "job_id", "rule_name", "rule_msg", "wildcards", "log", "stats", "done", "total", "results")
# With one of these options, a run that succeeds need not have brought its targets up to date.
PARTIAL = ("until", "omit_from", "allowed_rules", "batch", "touch", "immediate_submit")


class LogHandler(LogHandlerBase):
    """Takes Snakemake's output from the moment the workflow starts. `--summary` and its like never do."""

    writes_to_file = False
    has_filter = True  # Snakemake 9.20's own would drop the workflow's start
    has_formatter = False
    needs_rulegraph = False

    def __post_init__(self) -> None:
        self._events = int(os.environ[EVENTS_VARIABLE])
        self._started = False
        self._held: list[str] = []  # what came before the start, to be printed if there is none
        atexit.register(sys.stderr.writelines, self._held)

    @property
    def writes_to_stream(self) -> bool:
        """False leaves Snakemake's own output on, for a user who has said what it should print."""
        asked = self.common_settings
        return not (asked.dryrun or asked.quiet or asked.printshellcmds or asked.debug_dag)

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        if not self.writes_to_stream or event == LogEvent.SHELLCMD:
            return
        text = self.format(record)
        fields = {name: getattr(record, name) for name in FIELDS if hasattr(record, name)}
        if event == LogEvent.WORKFLOW_STARTED:
            self._started = True
            self._held.clear()
            fields |= _request()
        with suppress(BrokenPipeError):  # `langspan run` was killed, and Snakemake has yet to clean up
            if self._started or "results" in fields:
                fields |= {"event": event, "level": record.levelno, "text": text}
                with open(self._events, "w", encoding="ascii", closefd=False) as pipe:
                    print(json.dumps(fields, default=str), file=pipe)
            elif record.levelno < logging.WARNING:
                self._held.append(f"{text}\n")
            else:
                print(text, file=sys.stderr)


def _request() -> dict[str, object]:
    """What the command line asks for, read by Snakemake's own parser."""
    from snakemake.cli import get_argument_parser

    arguments = get_argument_parser().parse_args(sys.argv[1:])
    return {
        "targets": list(arguments.targets),
        "partial": any(getattr(arguments, option) for option in PARTIAL),
        "folder": str(Path.cwd()),
    }
