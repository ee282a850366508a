"""The figures of `docs/checkpoints.md` are those of the responses that ship."""

import re

import polars as pl
import pytest
import yaml

from langspan.config import read_config
from langspan.presentation.analysis import analyse
from langspan.project import RESOURCES, ROOT
from langspan.scoring import score_table
from langspan.storage import read_rows
from manual import code_blocks

FOLDER = RESOURCES / "examples" / "checkpoints"
ECHOES = ["baseline 34", "step@3 134"]
PAGE = (ROOT / "docs" / "checkpoints.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def scores():
    """MGSM's text does not ship. Two responses repeat its questions, and stand in for them."""
    rows = read_rows(*sorted(FOLDER.glob("round0-*.parquet")))
    echoes = rows.filter(language="de").filter(pl.concat_str("condition", "id", separator=" ").is_in(ECHOES))
    questions = echoes.select("language", "id", question="response")
    rows = rows.join(questions, on=["language", "id"], how="left", maintain_order="left")
    return score_table(rows, "robust", workers=1)


@pytest.fixture(scope="module")
def pooled(scores):
    return analyse(scores, "baseline", splits=1).pooled


def test_the_table_and_the_excerpt_of_the_config(scores, pooled):
    rows = re.findall(r"(?m)^\| `(.+?)` \| (.+) \|$", PAGE)
    assert len(rows) == 5 and f"the same {scores.height:,}." in PAGE
    for arm, cells in rows:
        values = [f"{100 * value:.1f}" for value in pooled.filter(condition=arm)["value"]]
        assert cells.split(" | ") == [*values, str(scores.filter(condition=arm)["truncated"].sum())]
    (excerpt,) = code_blocks("checkpoints", "yaml")
    assert yaml.safe_load(excerpt)["methods"].items() <= read_config(FOLDER / "study.yaml")["methods"].items()


def test_the_findings(scores, pooled):
    changes = pooled.drop_nulls("p")
    assert changes.filter("shown")["metric"].to_list() == ["fidelity"] * 8
    assert (changes.filter(pl.col("metric") != "accuracy")["delta"] < 0).all()
    best = changes.filter(metric="accuracy").sort("delta").row(-1, named=True)
    said = f"{100 * best['delta']:+.1f} points (p = {best['p']:.2g}, but {best['p_holm']:.2g} after"
    assert f"at step {best['condition'].removeprefix('step@')}, is {said}" in PAGE
    assert set(scores.filter("faithful")["condition"]) == {"baseline", "step@3", "step@6"}
    assert set(scores.filter("correct", condition="step@9")["response_language"]) == {"en"}
    assert f"only {scores.filter(condition='baseline')['joint'].sum()} such" in PAGE
    doubtful = changes.filter(condition="step@3", metric="fidelity")["doubtful"].item()
    assert f"doubtful in {round(120 * doubtful)} responses" in PAGE
    assert scores.filter("truncated", pl.col("condition") != "baseline")["looping"].mean() > 0.5
