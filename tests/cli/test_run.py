"""`langspan run` on a stand-in workflow: what it prints, and what is left when it is stopped."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from more_itertools import interleave_longest, sliced
from typer.testing import CliRunner

from cluster.one_node import wait_for
from langspan.cli import app
from langspan.cli.monitor import display
from langspan.cli.monitor.state import State
from langspan.terminal import send_event

LANGSPAN = [sys.executable, "-m", "langspan"]
RUN = [*LANGSPAN, "run", "--snakefile", str(Path(__file__).with_name("stand_in") / "Snakefile")]
RUN += ["--scheduler", "greedy", "--cores", "2"]
WARNING = "langspan: The fast engine was not used.\nThe plain one is slower.\n"


def run(folder, *arguments, before=()):
    return subprocess.run(
        [*before, *RUN, *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my study")
    return folder, run(folder, "--config", "shards=8", "study=mine", "--", "all", "methods")


def test_a_log_file_gets_a_few_lines_and_each_warning_once(finished):
    folder, done = finished
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(WARNING) == 1
    progress = done.stderr.replace(WARNING, "").splitlines()
    assert 1 <= len([line for line in progress if ";" not in line]) <= 4 and all(
        " of 12 jobs done" in line for line in progress
    ), progress
    (log,) = (folder / ".snakemake" / "log").glob("*.langspan.log")
    whole = log.read_bytes()
    assert b"rule generate:" in whole and b"somebody else's noise" in whole and b"\r" not in whole


def test_a_message_does_not_run_on_into_what_another_job_wrote_at_that_moment():
    said = []
    state = State(said.append)
    state.folder = Path()
    state.read("langspan: One.\n  Two.\nFutureWarning: noise\nlangspan: One.\n  Two.\n")
    assert said == ["langspan: One.\nTwo."]


def test_long_events_arrive_whole_whatever_is_written_between_their_bytes(monkeypatch):
    """A pipe keeps only a write of up to 512 bytes together, on every system."""
    causes, writes = ["Out of memory: " + "ü" * 5000, "Cancelled: " + "x " * 9000 + "."], [[], []]
    for job, cause in enumerate(causes):
        with monkeypatch.context() as patch:
            patch.setattr(threading, "get_native_id", lambda job=job: 2**63 + job)
            patch.setattr(os, "write", lambda _, data, job=job: writes[job].extend(sliced(data, 512)))
            send_event({"event": "job_error", "jobid": job, "rule_name": "r", "rule_msg": cause, "log": []})
    state = State(print)
    state.folder = Path()
    state.read(b'\x1f{"a": 1}\n\rLoading: 10%'.join(interleave_longest(*writes)).decode())
    assert [state.failures[job].cause for job in (0, 1)] == causes


def test_a_run_ends_with_each_targets_findings_and_report(finished):
    head, *rest = finished[1].stdout.split("\n\n")
    assert head.startswith("12 of 12 jobs done")
    assert rest == [
        "Found [bold]much[/bold] in results/mine/report.html.",
        "Report: results/mine/report.html",
        "Found [bold]much[/bold] in results/mine/methods/report.html.",
        "Report: results/mine/methods/report.html\n",
    ]


def test_with_nothing_to_do_it_says_so_and_gives_only_the_findings_asked_for(finished):
    done = run(finished[0], "methods", "--cores", "all", "--config", "shards=8", "study=mine")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split("\n\n") == [
        "Nothing to be done.",
        "Found [bold]much[/bold] in results/mine/methods/report.html.",
        "Report: results/mine/methods/report.html\n",
    ]


def test_a_run_that_stops_short_of_the_report_gives_no_old_findings(finished):
    done = run(finished[0], "--until", "generate", "--config", "shards=9", "study=mine")
    assert done.stdout.startswith("1 of 1 jobs done") and "Found" not in done.stdout


@pytest.mark.parametrize(("option", "shown"), [("-n", "Job stats:"), ("--summary", "update pending")])
def test_a_question_to_snakemake_keeps_its_answer(tmp_path, option, shown):
    done = run(tmp_path, option)
    assert done.returncode == 0 and shown in done.stdout
    assert "Building DAG of jobs" in done.stdout + done.stderr
    assert "jobs done" not in done.stdout and not (tmp_path / "results").exists()


def test_a_failure_gives_its_cause_once_and_the_log(tmp_path):
    done = run(tmp_path, "--config", "job=fails")
    *lines, whole_log = (line for line in done.stderr.splitlines() if "jobs done" not in line)
    assert (done.returncode, done.stdout) == (1, "")
    assert lines == [
        "langspan: The model has no chat template.",
        "Choose an instruction-tuned one.",
        "The job generate de-0 failed. Its log: results/demo/logs/generate/de-0.log",
    ]
    assert "Error in rule generate" in (tmp_path / whole_log.split(": ")[1]).read_text()


def test_a_terminal_gets_one_display_with_the_jobs_bars(tmp_path):
    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    command = [*RUN, "--config", "job=is-slow"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with suppress(OSError):  # how Linux ends a terminal's output
            while read := os.read(ours, 4096):
                shown += read
    os.close(ours)
    *drawn, kept = shown.decode().split("\x1b[2K")  # each redraw erases its lines
    assert any("generate de-0" in rows and "Generating" in rows and "0 of 3 jobs" in rows for rows in drawn)
    assert "The fast engine was not used." in shown.decode() and "noise" not in shown.decode()
    assert "generate" not in kept and kept.endswith("Report: results/demo/report.html\r\n")


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def start(command, folder, number):
    """Start `command` with this signal's default action, which a test run under `&` or nohup lacks."""
    default = None if number == signal.SIGKILL else lambda: signal.signal(number, signal.SIG_DFL)
    running = psutil.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=default)
    wait_for((folder / "job.pid").exists, "the job")
    return running, running.children(recursive=True)


def test_kill_leaves_no_process_and_no_lock_and_the_next_run_goes_on(tmp_path):
    running, family = start([*RUN, "--config", "job=never-ends"], tmp_path, signal.SIGTERM)
    locks = tmp_path / ".snakemake" / "locks"
    assert len(family) >= 3 and list(locks.iterdir())
    running.terminate()
    assert running.communicate(timeout=60)[1].splitlines()[-1].startswith("langspan: Stopped by SIGTERM.")
    assert running.returncode == 143 and not any(map(alive, family)) and not list(locks.glob("*"))
    assert run(tmp_path).returncode == 0
    assert (tmp_path / "results" / "demo" / "responses" / "de-0.txt").read_text() == "whole"


def test_so_does_sigkill_and_verbose_prints_snakemakes_output(tmp_path):
    running, family = start([*RUN, "--verbose", "--config", "job=never-ends"], tmp_path, signal.SIGKILL)
    running.kill()
    assert "rule generate:" in running.communicate(timeout=60)[1]
    wait_for(lambda: not any(map(alive, family)), "Snakemake and its job to end")
    assert len(family) >= 3 and not list((tmp_path / ".snakemake" / "locks").glob("*"))


def test_after_kill_9_of_every_process_the_next_run_lifts_the_lock_but_never_that_of_a_live_run(tmp_path):
    running, family = start([*RUN, "--config", "job=never-ends"], tmp_path, signal.SIGKILL)
    assert run(tmp_path).returncode == 1
    for process in (*family, running):
        process.kill()
    running.communicate(timeout=60)
    assert list((tmp_path / ".snakemake" / "locks").iterdir())
    done = run(tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "results" / "demo" / "responses" / "de-0.txt").read_text() == "whole"


def test_without_a_terminal_a_long_job_gets_a_line_now_and_then(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(display, "time", SimpleNamespace(monotonic=lambda: now[0]))
    shown, state = display.Display(), State(print)
    state.total, state.running, state.bars = 3, {1: "generate de-0"}, {"key": "Generating: 40%"}
    for second in range(100):
        now[0] = second
        shown.show(state)
    assert capsys.readouterr().err.splitlines()[1:] == [
        f"0 of 3 jobs done ({time}); generate de-0; Generating: 40%"
        for time in ("0:00:30", "0:01:00", "0:01:30")
    ]


SUPERVISED = """
from langspan.cli.monitor.supervisor import Supervised
with Supervised(["sh", "-c", "trap 'touch interrupted; exit' INT; touch job.pid; sleep 60"]) as command:
    command.wait()
raise SystemExit(command.status)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_and_a_closed_terminal_stop_it_in_the_same_way(tmp_path, number):
    running, family = start([sys.executable, "-c", SUPERVISED], tmp_path, number)
    running.send_signal(number)
    running.communicate(timeout=60)
    assert running.returncode == 128 + number
    assert (tmp_path / "interrupted").exists() and not any(map(alive, family))


def test_ctrl_z_holds_the_jobs_too_until_the_run_is_continued(tmp_path):
    running, family = start([sys.executable, "-c", SUPERVISED], tmp_path, signal.SIGTSTP)
    (job,) = (process for process in family if process.name() == "sh")
    running.send_signal(signal.SIGTSTP)
    wait_for(lambda: job.status() == running.status() == psutil.STATUS_STOPPED, "both to stop")
    running.resume()
    wait_for(lambda: job.status() != psutil.STATUS_STOPPED, "the job to go on")
    running.terminate()
    running.communicate(timeout=60)


def test_a_read_only_folder_is_named(tmp_path):
    as_a_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    if as_a_user and not shutil.which("setpriv"):
        pytest.skip("root writes anywhere, and setpriv is not here to prevent it")
    tmp_path.chmod(0o555)
    done = run(tmp_path, before=as_a_user)
    assert (done.returncode, done.stderr) == (
        2,
        f"langspan: Cannot write in {tmp_path}: Permission denied.\n",
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_output_to_a_full_disk_gives_one_message():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*LANGSPAN, "--version"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "langspan: Standard output: No space left on device.\n")


def test_the_help_names_the_targets():
    shown = CliRunner().invoke(app, ["run", "--help"]).output
    listed = [line.split()[0] for line in shown.partition("Targets:\n")[2].partition("\n\n")[0].splitlines()]
    assert listed == ["all", "extended", "representation", "conditions", "methods", "FILE"]
