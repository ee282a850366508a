"""Run a server for as long as our standard input stays open, then stop it and all its workers.

The job holds the other end of that pipe. It closes however the job ends, by SIGKILL too, so no server
is left behind to hold a GPU.
"""

import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

GRACE = 20  # seconds from SIGTERM to SIGKILL


def keep(command: list[str]) -> int:
    server = psutil.Popen(command, stdin=subprocess.DEVNULL, close_fds=False)  # it may be passed a socket
    family = {server}  # remembered as it grows: the workers of a crashed server are no longer its children
    try:
        while True:
            with suppress(psutil.NoSuchProcess):
                family.update(server.children(recursive=True))
            if (status := server.poll()) is not None:
                return int(status)
            if select.select([sys.stdin], [], [], 0.5)[0]:
                with suppress(psutil.NoSuchProcess):
                    family.update(server.children(recursive=True))
                return 0
    finally:
        for stop in (signal.SIGTERM, signal.SIGKILL):
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(stop)
            family = set(psutil.wait_procs(family, timeout=GRACE)[1])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    sys.exit(keep(sys.argv[1:]))
