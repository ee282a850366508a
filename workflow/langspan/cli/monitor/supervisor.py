"""Snakemake as a process that never outlives `langspan run`.

Run as a program, this file reads a process id to the end of its input, and then stops that Snakemake.
`langspan run` holds the input's other end, which closes however that process ends, by SIGKILL too.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

import psutil

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
JOB_GRACE = 3  # seconds from SIGINT until the jobs are killed
SNAKEMAKE_GRACE = 240  # and Snakemake itself: it waits out the SLURM plugin's pause, of up to 180


class Supervised(subprocess.Popen[bytes]):
    """A process that takes over our signals. One of those, or leaving the `with` block, stops it cleanly."""

    def __init__(self, command: list[str], **options: Any) -> None:
        watch = [sys.executable, "-P", __file__]  # it starts first: no Snakemake runs without it
        self._watcher = psutil.Popen(watch, bufsize=0, stdin=subprocess.PIPE, start_new_session=True)
        # In a session of its own, it gets the terminal's signals only through us. It must not inherit the
        # "ignore SIGINT" that a shell gives to `command &`.
        interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        super().__init__(command, start_new_session=True, preexec_fn=interruptible, **options)
        self._watcher.stdin.write(b"%d" % self.pid)
        self.stopped_by: signal.Signals | None = None
        for number in (*STOPPING, signal.SIGTSTP):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._stop if number in STOPPING else self._suspend)

    def __exit__(self, *_: object) -> None:
        self._watcher.stdin.close()
        self._watcher.wait()
        self.wait()

    @property
    def status(self) -> int:
        """The exit status, as a shell reports it."""
        number = self.stopped_by or -self.returncode
        return 128 + number if number > 0 else self.returncode

    def _stop(self, number: int, _: FrameType | None) -> None:
        self.stopped_by = self.stopped_by or signal.Signals(number)
        self._watcher.stdin.close()

    def _suspend(self, number: int, _: FrameType | None) -> None:
        _signal_group(self.pid, signal.SIGSTOP)
        os.kill(os.getpid(), signal.SIGSTOP)
        _signal_group(self.pid, signal.SIGCONT)


def _stop_all(snakemake: int) -> None:
    """Stop Snakemake with SIGINT, and kill what does not end.

    On SIGTERM it waits for its jobs. On any other signal it leaves the folder locked and jobs queued.
    """
    _signal_group(snakemake, signal.SIGINT)
    _signal_group(snakemake, signal.SIGCONT)
    started = time.monotonic()
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(snakemake)
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < started + SNAKEMAKE_GRACE:
            if time.monotonic() > started + JOB_GRACE:
                _kill_jobs(snakemake)
            time.sleep(0.1)
    _signal_group(snakemake, signal.SIGKILL)  # also the jobs of a Snakemake that was killed


def _kill_jobs(group: int) -> None:
    """Kill Snakemake's process group, but for Snakemake and the `scancel` with which it ends queued jobs."""
    for pid in set(psutil.pids()) - {group}:
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and psutil.Process(pid).name() != "scancel":
                os.kill(pid, signal.SIGKILL)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # it has ended
        os.killpg(group, number)


if __name__ == "__main__":
    for number in STOPPING:  # as when one is sent to all of a run's processes
        signal.signal(number, signal.SIG_IGN)
    if started := sys.stdin.read():
        _stop_all(int(started))
