"""`make bench-gpu` still runs. Without a GPU it takes a tiny shape, whose times mean nothing."""

import re

import pytest


@pytest.mark.usefixtures("vllm")
def test_it_prints_a_ratio_for_each_job_and_the_papers_hours(benchmark, tmp_path, capsys):
    benchmark("gpu").main("tiny", tmp_path)
    said = capsys.readouterr().out
    rows = re.findall(r"(?m)^\| ([^|]+) \| ([\d,]*) \|.* \d+\.\d\d×", said)
    assert rows == [
        ("grid, German", "64"),
        ("grid, Thai", "64"),
        ("sampled run", "16"),
        ("dump", "80"),
        ("start", ""),
    ]
    assert re.search(r"\d GPU hours", said)
