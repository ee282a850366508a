"""Run a server for as long as our standard input stays open, then stop it and all its workers.

The job holds the other end of that pipe. It closes however the job ends, by SIGKILL too, so no server
is left behind to hold a GPU.
"""

import re
import select
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

GRACE = 20  # seconds from SIGTERM to SIGKILL
# Each of vLLM's processes starts its lines with its name, and its logger adds a level, a time and a place.
_PREFIX = re.compile(r"^(\(\w+ pid=\d+\) )?(\[rank\d+\]: )?((?P<level>[A-Z]+) [\d-]+ [\d:]+ \[\S+\] )?")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
LINES = 4  # of an exception's message


def start(
    command: Sequence[str], output: Path, variables: Mapping[str, str], pass_fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Run `command` under a keeper. Leaving its `with` block waits until the server is gone."""
    with output.open("wb") as file:
        kept = [sys.executable, "-P", __file__, *command]
        return subprocess.Popen(
            kept, stdin=subprocess.PIPE, stdout=file, stderr=file, env=variables, pass_fds=pass_fds
        )


def cause_of_death(printed: str) -> str:
    """The first exception that was no mere warning. vLLM's last lines only say "See root cause above"."""
    lines = []
    for line in _COLOUR.sub("", printed).splitlines():
        prefix = _PREFIX.match(line)
        if prefix and prefix["level"] in (None, "ERROR", "CRITICAL"):
            lines.append(line[prefix.end() :])
    if "Traceback (most recent call last):" in lines:
        frames = lines[lines.index("Traceback (most recent call last):") + 1 :]
        for i, line in enumerate(frames):
            if line[:1].strip():
                message = re.split(r"\n\s*\n|\nTraceback", "\n".join(frames[i : i + LINES]))[0]
                return f"Its first exception was:\n{message[:2000]}"
    return f"Its last words were:\n{printed[-2000:]}"


def keep(command: list[str]) -> int:
    server = psutil.Popen(command, stdin=subprocess.DEVNULL, close_fds=False)  # it may be passed a socket
    family = {server}  # remembered as it grows: the workers of a crashed server are no longer its children
    try:
        while (status := server.poll()) is None:
            closed = select.select([sys.stdin], [], [], 0.5)[0]
            with suppress(psutil.NoSuchProcess):
                family.update(server.children(recursive=True))
            if closed:
                return 0
        return int(status)
    finally:
        for stop in (signal.SIGTERM, signal.SIGKILL):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(stop)
            family = set(psutil.wait_procs(family, timeout=GRACE)[1])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    sys.exit(keep(sys.argv[1:]))
