"""Tables of text, and bars and messages that suit a terminal, `langspan run` or a log file."""

import json
import logging
import os
import sys
import threading
import time
import unicodedata
from collections.abc import Container, Iterable
from contextlib import suppress
from typing import Any

from tqdm import tqdm

SCREEN_INTERVAL = 1  # seconds between two states of a bar that somebody watches
LOG_INTERVAL = 300  # seconds between two lines of a bar in a log file
DISPLAY_VARIABLE = "LANGSPAN_DISPLAY"  # holds the `stream_id` of the pipe that `langspan run` displays
EVENT_MARK = "\x1flangspan-event "  # on that pipe, the rest of the line is a piece of an event
PIECE = 450  # characters of one: with its header it fits the 512 bytes that every pipe takes in one piece
INDENT = "  "  # before each line of a job's message but the first
JOINERS = "\u200b\u200c\u200d"


def inert(text: str) -> str:
    """Text from a file must not move the cursor or start a line. Joiners and odd spaces stay."""

    def is_kept(sign: str) -> bool:
        return sign.isprintable() or sign in JOINERS or unicodedata.category(sign) == "Zs"

    return "".join(sign if is_kept(sign) else repr(sign)[1:-1] for sign in text)


def text_table(rows: Iterable[Iterable[str]], left: Container[int]) -> str:
    """The rows in columns. Those whose numbers are in `left` are flush left, and the others flush right."""
    columns = []
    for index, cells in enumerate(zip(*(map(inert, row) for row in rows), strict=True)):
        pad, width = str.ljust if index in left else str.rjust, max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def send_event(fields: dict[str, Any]) -> None:
    """Tell the display of `langspan run`. Other processes write there too, and could split a long write.

    So the JSON goes in short lines, each with its sender and the number of characters that are left to send.
    """
    sender, rest = threading.get_native_id(), json.dumps(fields, default=str)
    with suppress(BrokenPipeError):  # it was killed, and Snakemake has yet to clean up
        while rest:
            piece, rest = rest[:PIECE], rest[PIECE:]
            os.write(2, f"{EVENT_MARK}{sender} {len(rest)} {piece}\n".encode())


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
    return _LineBar(items, desc, **{"miniters": 1} | options | {"leave": False})


def stream_id(descriptor: int) -> str:
    """A name for an open file or pipe that is the same in every process that holds it."""
    status = os.fstat(descriptor)
    return f"{status.st_dev}:{status.st_ino}"


class _LineBar(tqdm):
    """A bar that writes its state as whole lines, at a fixed pace however often it is refreshed."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # A cluster's jobs inherit the variable too, but write to a file.
        self._displayed = DISPLAY_VARIABLE in os.environ and os.environ[DISPLAY_VARIABLE] == stream_id(2)
        self._written = time.monotonic()
        super().__init__(*arguments, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        ended = msg is not None  # tqdm then blanks the bar
        due = time.monotonic() - self._written >= (SCREEN_INTERVAL if self._displayed else LOG_INTERVAL)
        if self._displayed and (due or ended):
            send_event({"event": "bar", "key": f"{os.getpid()}:{id(self)}", "state": "" if ended else self})
        elif due and not ended:
            sys.stderr.write(f"{self}\n")
        if due:
            self._written = time.monotonic()
        return False  # nothing was drawn that tqdm would have to erase
