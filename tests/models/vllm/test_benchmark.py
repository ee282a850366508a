"""`make bench-gpu` still runs. Without a GPU it takes a tiny shape, whose times mean nothing."""

import re

import pytest

from langspan.project import ROOT
from workflow.tiny_study import offline


@pytest.mark.usefixtures("vllm")
def test_it_prints_a_ratio_for_each_job_and_the_papers_hours():
    said = offline(ROOT, "-m", "benchmarks.gpu", "--size", "tiny").stdout
    rows = re.findall(r"(?m)^\| ([^|]+) \| ([\d,]*) \|.* \d+\.\d\d×", said)
    assert rows == [
        ("grid, German", "64"),
        ("grid, Thai", "64"),
        ("sampled run", "16"),
        ("dump", "80"),
        ("start", ""),
    ]
    assert re.search(r"\d GPU hours", said)
