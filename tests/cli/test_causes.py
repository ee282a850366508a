"""The cause that `langspan run` gives for a failure."""

import pytest

from langspan.cli.monitor import faults
from langspan.cli.monitor.state import NO_MESSAGE, Failure, State, cause_of_failure

TRACEBACK = 'Traceback (most recent call last):\n  File "job.py", line 1\n    run()\n{}\n'
SLURM = "SLURM-job '7' failed, SLURM status is: '{}'."
BEGUN = "Loading.\n"


@pytest.mark.parametrize(
    ("log", "scheduler", "output", "cause"),
    [
        (BEGUN + "langspan: Too long.\nShorten it.\n", None, "", "Too long.\nShorten it."),
        (BEGUN + "langspan: 'de'\n" + TRACEBACK.format("KeyError: 'de'"), None, "", "KeyError: 'de'"),
        ("", None, TRACEBACK.format("ImportError: torch"), "ImportError: torch"),
        (BEGUN, SLURM.format("TIMEOUT"), "", SLURM.format("TIMEOUT")),
        (BEGUN + "langspan: No GPU.\n", SLURM.format("FAILED"), "", "No GPU."),
        (BEGUN, None, "", NO_MESSAGE),
    ],
)
def test_the_cause_comes_from_whoever_knows_it(tmp_path, log, scheduler, output, cause):
    (tmp_path / "job.log").write_text(log)
    assert cause_of_failure(tmp_path / "job.log", scheduler, output) == cause


def test_a_job_that_is_tried_again_is_told_and_no_longer_counts_as_failed(tmp_path):
    state = State(say=print)
    job = {"text": "", "jobid": 1, "rule_name": "generate", "wildcards": {"shard": "de-0"}, "log": []}
    state.read_event(
        {"event": "workflow_started", "text": "", "folder": tmp_path, "targets": [], "partial": False}
    )
    for event in ("job_info", "job_error", "job_info"):
        state.read_event(job | {"event": event, "rule_msg": SLURM.format("CANCELLED")})
    assert state.said == [f"The job generate de-0 failed, and is tried again: {SLURM.format('CANCELLED')}"]
    assert not state.failures


def test_many_failures_are_told_by_cause():
    state = State(say=print)
    causes = ["Disk full."] * 40 + ["A.", "B.", "C.", "C."]
    state.failures = {number: Failure(f"job{number}", cause, None) for number, cause in enumerate(causes)}
    lines = faults(state, 1)
    assert lines[:2] == ["langspan: Disk full.", "The job job0 failed, and 39 more for the same cause."]
    assert lines[6:] == ["2 more failed for other causes."]


def test_snakemakes_own_error_is_the_cause_where_no_job_failed(tmp_path):
    state = State(say=print)
    state.folder = tmp_path
    state.read_event({"event": "error", "level": 40, "text": TRACEBACK.format("PermissionError: 'results'")})
    assert faults(state, 1) == ["langspan: PermissionError: 'results'"]


def test_an_unknown_target_is_answered_with_the_known_ones():
    state = State(say=print)
    state.errors, state.targets = ["No rule to produce method"], ["method"]
    assert faults(state, 1) == [
        "langspan: No rule to produce method",
        "The targets are all, extended, representation, conditions, methods and any file of the study.",
    ]
