"""A Snakemake logger plugin that sends the workflow's events to `langspan run`.

Snakemake finds a plugin by this package's name, so `langspan run` puts the folder above on `PYTHONPATH`.
"""

import logging
import sys
from pathlib import Path

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from langspan.terminal import send_event

FIELDS = ("jobid", "job_id", "rule_name", "rule_msg", "wildcards", "log", "stats", "done", "total", "results")
# With one of these options, a run that succeeds need not have brought its targets up to date.
PARTIAL = ("until", "omit_from", "allowed_rules", "batch", "touch", "immediate_submit")


class LogHandler(LogHandlerBase):
    """Takes the place of Snakemake's own output."""

    writes_to_file = False
    has_filter = True  # Snakemake 9.20's own would drop the workflow's start
    has_formatter = False
    needs_rulegraph = False

    @property
    def writes_to_stream(self) -> bool:
        """False leaves Snakemake's own output on, for a user who has said what it should print."""
        asked = self.common_settings
        return not (asked.dryrun or asked.quiet or asked.printshellcmds or asked.debug_dag)

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        if not self.writes_to_stream or event == LogEvent.SHELLCMD:
            return
        fields = {name: getattr(record, name) for name in FIELDS if hasattr(record, name)}
        if event == LogEvent.WORKFLOW_STARTED:
            fields |= _request()
        send_event(fields | {"event": event, "level": record.levelno, "text": self.format(record)})


def _request() -> dict[str, object]:
    """What the command line asks for, read by Snakemake's own parser."""
    from snakemake.cli import get_argument_parser

    arguments = get_argument_parser().parse_args(sys.argv[1:])
    return {
        "targets": list(arguments.targets),
        "partial": any(getattr(arguments, option) for option in PARTIAL),
        "folder": str(Path.cwd()),
    }
