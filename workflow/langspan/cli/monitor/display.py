"""The progress display: a few rows that redraw on a terminal, and a line now and then in a log file."""

import sys
import time
from contextlib import suppress
from datetime import timedelta

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from langspan.cli.monitor.state import State

REDRAW = 0.25  # seconds
ROWS = 4  # the most jobs, and the most bars, on the screen
LOG_STEPS = 4  # a log file gets a line at each quarter of the jobs,
LOG_SILENCE = (30, 600)  # and after a tenth of the time so far without one, within these seconds
STOPPING = "Stopping the jobs. On a cluster this can take three minutes."


class Display:
    """Writes to standard error. It goes on in silence if that is lost, as when a terminal is closed."""

    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._redraws = sys.stderr.isatty() and self._console.is_interactive
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._started = self._shown = time.monotonic()
        self._logged: tuple[int, int] | None = None

    @property
    def elapsed(self) -> timedelta:
        return timedelta(seconds=round(time.monotonic() - self._started))

    def say(self, text: str) -> None:
        """Print a line that stays, above the display."""
        with suppress(OSError):
            if self._live.is_started:
                self._console.print(Text(text), soft_wrap=True)
            else:
                print(text, file=sys.stderr)

    def show(self, state: State, *, stopping: bool = False) -> None:
        since = time.monotonic() - self._shown
        if self._redraws and state.folder and since >= REDRAW:
            self._shown = time.monotonic()
            with suppress(OSError):
                if not self._live.is_started:
                    self._live.start()
                    self._console.show_cursor()  # else SIGKILL or Ctrl-Z would leave it hidden
                self._live.update(_row(STOPPING) if stopping else self._rows(state), refresh=True)
        elif not self._redraws and state.running:
            step = (LOG_STEPS * state.done // state.total, len(state.failures))
            least, most = LOG_SILENCE
            silent = since >= min(max((time.monotonic() - self._started) / 10, least), most)
            if step != self._logged or silent:
                self._logged, self._shown = step, time.monotonic()
                doing = [*list(state.running.values())[:ROWS], *list(state.bars.values())[:ROWS]]
                self.say("; ".join([self.count(state), *(doing if silent else ())]))

    def close(self) -> None:
        with suppress(OSError):
            self._live.stop()

    def count(self, state: State) -> str:
        failed = f", {len(state.failures)} failed" if state.failures else ""
        return f"{state.done} of {state.total} jobs done{failed} ({self.elapsed})"

    def _rows(self, state: State) -> RenderableType:
        if not state.total:
            return _row(f"Finding what is left to do ({self.elapsed})")
        head = Table.grid(padding=(0, 1))
        width = min(30, self._console.width // 4)
        head.add_row(ProgressBar(state.total, state.done, width=width), _row(self.count(state)))
        jobs = list(state.running.values())
        more = [f"and {len(jobs) - ROWS} more"] if len(jobs) > ROWS else []
        failed = [f"{f.job} failed: {f.cause.splitlines()[0]}" for f in state.failures.values()]
        return Group(
            head,
            *(_row(f"  {job}") for job in jobs[:ROWS] + more),
            *(_row(f"    {bar}", "dim") for bar in list(state.bars.values())[:ROWS]),
            *(_row(f"  {failure}", "red") for failure in failed[-2:]),
        )


def _row(text: str, style: str = "") -> Text:
    return Text(text, style, no_wrap=True, overflow="ellipsis")
