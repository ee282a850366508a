"""Bars and messages that suit where standard error goes: a terminal, `langspan run` or a log file."""

import logging
import os
import sys
import time
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

SCREEN_INTERVAL = 1  # seconds between two states of a bar that somebody watches
LOG_INTERVAL = 300  # seconds between two lines of a bar in a log file
DISPLAY_VARIABLE = "LANGSPAN_DISPLAY"  # holds the `stream_id` of the pipe that `langspan run` displays
BAR_MARK = "\x1f"  # a line on that pipe is: mark, the bar's key, a space, its state (nothing once it ends)
INDENT = "  "  # before each line of a job's message but the first


class MessageFormatter(logging.Formatter):
    """A job's message as `langspan run` finds it among all that jobs write to standard error."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return "langspan: " + record.message.replace("\n", f"\n{INDENT}")


class LogFormatter(logging.Formatter):
    """A line of a job's log. Only the error that ends the job starts with langspan's name."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"langspan: {record.message}" if record.levelno >= logging.ERROR else record.message


def message_handler() -> logging.Handler:
    """Writes warnings and errors to standard error."""
    handler = logging.StreamHandler()
    handler.setLevel(logging.WARNING)
    handler.setFormatter(MessageFormatter())
    return handler


def progress_bar(items: Iterable[Any] | None = None, desc: str | None = None, **options: Any) -> Any:
    """A `tqdm` bar, which stays hidden while the work is brief."""
    if sys.stderr.isatty():
        return tqdm(items, desc, **{"delay": 2, "mininterval": SCREEN_INTERVAL, "miniters": 1} | options)
    # A cluster's jobs inherit the variable too, but write to a file.
    displayed = DISPLAY_VARIABLE in os.environ and os.environ[DISPLAY_VARIABLE] == stream_id(2)
    return _LineBar(items, desc, displayed, **{"miniters": 1} | options | {"leave": False})


def stream_id(descriptor: int) -> str:
    """A name for an open file or pipe that is the same in every process that holds it."""
    status = os.fstat(descriptor)
    return f"{status.st_dev}:{status.st_ino}"


class _LineBar(tqdm):
    """A bar that writes its state as whole lines, at a fixed pace however often it is refreshed."""

    def __init__(
        self, items: Iterable[Any] | None, desc: str | None, displayed: bool, **options: Any
    ) -> None:
        self._prefix = f"{BAR_MARK}{os.getpid()}:{id(self)} " if displayed else ""
        self._interval = SCREEN_INTERVAL if displayed else LOG_INTERVAL
        self._due = time.monotonic() + self._interval
        super().__init__(items, desc, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if msg is None and time.monotonic() >= self._due:
            self._due = time.monotonic() + self._interval
            sys.stderr.write(f"{self._prefix}{self}\n")
        elif msg is not None and self._prefix:  # tqdm blanks a bar that has ended
            sys.stderr.write(f"{self._prefix}\n")
        return False  # nothing was drawn that tqdm would have to erase
