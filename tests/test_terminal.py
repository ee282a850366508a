import json
import time

import pytest

from langspan import terminal
from langspan.terminal import DISPLAY_VARIABLE, EVENT_MARK, progress_bar, stream_id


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
    before, *states, end = (line and json.loads(line) for line in work(5).split(EVENT_MARK))
    assert not before and len(states) == 5 and "5/5" in states[-1]["state"]
    assert end == states[0] | {"state": ""}


def test_a_clusters_job_does_not_take_its_log_file_for_the_display(work, monkeypatch):
    monkeypatch.setenv(DISPLAY_VARIABLE, "0:0")
    assert work(5) == ""
