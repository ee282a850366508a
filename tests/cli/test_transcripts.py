"""What the manual prints for real responses is what the commands print today."""

import re
from pathlib import Path

import polars as pl
import pytest

from langspan.project import RESOURCES, ROOT
from langspan.scoring import score_table
from manual import code_blocks

SCORED = {}


@pytest.fixture(autouse=True)
def scored_once(monkeypatch):
    """Several pages read the same real responses, which are slow to score."""

    def remembered(rows, rule, **options):
        key = rule, options["task"], tuple(rows.columns), tuple(rows.select("condition", "response").rows())
        if key not in SCORED:
            SCORED[key] = score_table(rows, rule, **options)
        return SCORED[key]

    monkeypatch.setattr("langspan.api.loading.score_table", remembered)


def transcripts():
    """Every `console` block of the manual."""
    pages = ["README", *(page.stem for page in sorted((ROOT / "docs").glob("*.md")))]
    return [pytest.param(block, id=page) for page in pages for block in code_blocks(page, "console")]


@pytest.mark.parametrize("transcript", transcripts())
def test_a_transcript_is_the_commands_output(run, request, transcript):
    Path("resources").symlink_to(RESOURCES)
    if "r1_distill_7b" in transcript:
        responses = request.getfixturevalue("shared_data") / "responses"
        Path("r1_distill_7b").symlink_to(responses / "r1_distill_7b")
    command, *lines = transcript.splitlines()
    printed = run(command.removeprefix("$ langspan ")).splitlines()
    assert lines and [line for line in lines if line not in [*printed, "…"]] == []


def test_the_guides_table_and_the_readmes_figure(run):
    Path("resources").symlink_to(RESOURCES)
    (command,) = code_blocks("check-responses", "sh")
    printed = run(command.removeprefix("langspan "))
    assert "switch-en" in Path("table.tex").read_text(encoding="utf-8") and list(
        Path("figures").glob("*.pdf")
    )
    gain = re.search(
        r"switch-en: the accuracy gain \(\+(\S+ points)\).*All of the gain came with drift", printed
    )
    assert f"by {gain[1]}" in (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_table_of_r1_and_granite_is_the_commands_and_nothing_in_it_is_flagged(run, shared_data):
    Path("r1_distill_7b").symlink_to(shared_data / "responses" / "r1_distill_7b")
    Path("resources").symlink_to(RESOURCES)
    (command,) = (block for block in code_blocks("real-data", "sh") if "table.md" in block)
    assert "Flagged" not in run(command.removeprefix("langspan "))
    _, tables = Path("table.md").read_text(encoding="utf-8").split("\n\n", 1)
    assert tables in (ROOT / "docs" / "real-data.md").read_text(encoding="utf-8")


def test_the_shipped_prompt_conditions_are_not_flagged_in_any_language(run):
    run(
        f"compare {RESOURCES}/examples/granite/conditions.parquet --baseline native --by language --out c.csv"
    )
    found = pl.read_csv("c.csv")
    assert found["doubtful"].max() > 0.1 and not found["flagged_for"].str.contains("reading").any()


@pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")
def test_the_readmes_python_prints_the_guides_verdict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("resources").symlink_to(RESOURCES)
    (script,) = code_blocks("README", "python")
    exec(script, {})
    assert f"switch-en: {capsys.readouterr().out}" in code_blocks("check-responses", "console")[1]
