import time

import pytest

from langspan import terminal
from langspan.cli.monitor.state import State
from langspan.terminal import DISPLAY_VARIABLE, progress_bar, stream_id


@pytest.fixture
def work(monkeypatch, capfd):
    """Run a bar that is redrawn at every step, a second a step, and return what it wrote."""

    def steps(count):
        now = [time.monotonic()]
        monkeypatch.setattr(terminal, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
        with progress_bar(total=count, desc="Generating") as bar:
            for _ in range(count):
                now[0] += 1.001
                bar.update()
                bar.set_postfix_str("tokens")
        return capfd.readouterr().err

    return steps


def test_a_log_file_gets_a_whole_line_every_five_minutes_and_none_from_brief_work(work):
    assert work(200) == ""
    written = work(1000)
    assert [line.split("| ")[-1].split()[0] for line in written.split("\n")[:-1]] == [
        "300/1000",
        "600/1000",
        "900/1000",
    ]
    assert "\r" not in written


def test_the_display_gets_each_second_and_the_end(work, monkeypatch):
    monkeypatch.setenv(DISPLAY_VARIABLE, stream_id(2))
    state, shown = State(pytest.fail), []
    for line in work(5).split("\n")[:-1]:
        state.read(f"{line}\n")
        shown.append(list(state.bars.values()))
    assert list(map(len, shown)) == [1, 1, 1, 1, 1, 0] and "5/5" in shown[4][0]


def test_a_clusters_job_does_not_take_its_log_file_for_the_display(work, monkeypatch):
    monkeypatch.setenv(DISPLAY_VARIABLE, "0:0")
    assert work(5) == ""
