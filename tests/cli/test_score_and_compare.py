import polars as pl
import pytest
from typer.testing import CliRunner

from langspan import InputError
from langspan.cli import app

GERMAN, ENGLISH = (
    "Sie hat am Ende so viele übrig. Die Antwort ist {}.",
    "She has that many left. The answer is {}.",
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def responses(template, right, problems=40, language="de"):
    texts = [template.format(n if n < right else -1) for n in range(problems)]
    return pl.DataFrame(
        {"id": range(problems), "language": language, "gold": range(problems), "response": texts}
    )


def test_score_pools_languages_equally_and_shows_drift(run):
    rows = pl.concat(
        [responses(GERMAN, 10), responses(ENGLISH, 2, 2, "ja"), responses("", 0, 4, "ja").tail(2)]
    )
    rows.rename({"response": "text"}).with_columns(truncated=pl.col("id") == 0).write_csv("run.csv")
    lines = [
        line.split() for line in run("score run.csv --response-column text --out s.parquet").splitlines()
    ]
    assert " ".join(lines[3]) == "ja 4 50.0 0.0 0.0 0.0 25.0 en 2, unidentified 2"
    assert " ".join(lines[4]) == "pooled 44 37.5 50.0 12.5 50.0 13.8"
    scores = pl.read_parquet("s.parquet")
    promised = "id language condition gold answer correct response_language faithful joint truncated"
    assert " ".join(scores.columns[:10]) == promised and scores.height == 44


def test_the_rule_and_new_languages_are_options(run, tmp_path):
    (tmp_path / "new.yaml").write_text(
        "ko: {name: Korean, keyword: 정답, script: Hangul}\n"
        "it: {name: Italian, keyword: Risposta, script: Latin}",
        encoding="utf-8",
    )
    texts = ["정답은 8,000원입니다.", "Guadagna questa somma ogni anno. La risposta è 8.000."]
    pl.DataFrame({"id": 1, "language": ["ko", "it"], "gold": 8000, "response": texts}).write_ndjson("r.jsonl")
    for rule, joint in (("robust", [True, True]), ("paper", [True, False])):
        run(f"score r.jsonl --languages new.yaml --rule {rule} --out s.csv")
        assert pl.read_csv("s.csv")["joint"].to_list() == joint


def test_compare_tells_a_real_gain_from_a_change_of_language(run):
    responses(GERMAN, 15).write_csv("base.csv")
    responses(ENGLISH, 38).reverse().write_parquet("switch.parquet")
    responses(GERMAN, 30).write_ndjson("better.jsonl")
    text = run(
        "compare switch.parquet base.csv better.jsonl --baseline base --out c.csv --selection-out s.csv"
    )
    assert "switch: the accuracy gain (+57.5 points) does not hold as a joint gain" in text
    assert "better: the accuracy gain (+37.5 points) holds as a joint gain" in text
    assert "Truncation is not recorded" in text and "held out" in text
    comparison = pl.read_csv("c.csv")
    assert " ".join(comparison.columns[:8]) == "condition metric value delta low high p p_holm"
    assert comparison.filter(metric="joint")["delta"].to_list() == [0, -0.375, 0.375]
    assert pl.read_csv("s.csv").filter("selected")["condition"].to_list() == ["switch", "better"]


def test_compare_on_common_problems_is_a_choice(run):
    responses(GERMAN, 15).write_csv("a.csv")
    responses(GERMAN, 15, problems=20).write_csv("b.csv")
    with pytest.raises(InputError, match="20 of 60 rows are unmatched"):
        run("compare a.csv b.csv --baseline a")
    text = run("compare a.csv b.csv --baseline a --common")
    assert "20 of 60 rows are unmatched and left out" in text and "With only 20 problems" in text


def test_an_input_is_never_overwritten_and_names_stay_text(run):
    responses(GERMAN, 1, 2).with_columns(condition=pl.lit("=\x1b[2J")).write_csv("a.csv")
    with pytest.raises(InputError, match="among the inputs"):
        run("score x=a.csv --out ./a.csv")
    assert r"'=\x1b[2J'" in run("score a.csv --out s.csv")
    assert pl.read_csv("s.csv")["condition"][0] == "'=\x1b[2J"
