"""`read`, `score_table`, `compare` and `report` give what the commands give, whatever holds the responses."""

import json
import logging
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from langspan import InputError, LangspanWarning, compare, read, report, score_table
from langspan.cli import app

FAULTS = Path(__file__).parents[1] / "readers" / "faults"
pytestmark = pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False).output


def rows(right=7, wrong=3, **more):
    """Of 12 problems, `base` has 4 right and `tuned` 10, of which 3 in English."""
    return [
        {"id": n, "language": "de", "condition": name, "gold": right, **more}
        | {"response": f"{opening} {right if n < count else wrong}."}
        for name, count in (("base", 4), ("tuned", 10))
        for n in range(12)
        for opening in ["So the final answer is" if name == "tuned" and n < 3 else "Die Antwort ist also"]
    ]


def deltas(table):
    return dict(table.filter(condition="tuned").select("metric", (12 * pl.col("delta")).round()).rows())


def holder(kind, records):
    if kind == "Dataset":
        return pytest.importorskip("datasets").Dataset.from_list(records)
    if kind in ("pandas", "pyarrow"):
        library = pytest.importorskip(kind)
        return library.DataFrame(records) if kind == "pandas" else library.Table.from_pylist(records)
    pl.DataFrame(records).write_parquet("r.parquet")
    return {"list": records, "polars": pl.DataFrame(records), "lazy": pl.LazyFrame(records)}.get(
        kind, Path("r.parquet")
    )


@pytest.mark.parametrize("kind", ["path", "polars", "lazy", "pandas", "pyarrow", "Dataset", "list"])
def test_every_kind_of_table_gives_the_commands_numbers(run, kind):
    records = [*rows()[:-1], rows()[-1] | {"response": None}]
    pl.DataFrame(records).write_parquet("same.parquet")
    run("compare same.parquet --baseline base --by language --out c.parquet")
    given = holder(kind, records)
    scores = score_table(given)
    for responses in (given, read(given), scores, holder(kind, scores.to_dicts())):
        if isinstance(responses, Path) and responses is not given:
            continue  # a file of responses is scored again, as by the command
        assert_frame_equal(compare(responses, "base", by="language"), pl.read_parquet("c.parquet"))
    assert scores["missing"].count() == 1 and scores["joint"].sum() == 4 + 7


def test_keywords_and_dicts_name_conditions():
    base, tuned = pl.DataFrame(rows()).drop("condition").rename({"response": "text"}).iter_slices(12)
    base.write_csv("a.csv")
    expected = {"accuracy": 6, "fidelity": -3, "joint": 3}
    responses = read(baseline="a.csv", tuned=tuned, response_column="text")
    assert deltas(compare(responses, "baseline")) == expected
    assert deltas(compare({"lr=1": "a.csv", "tuned": tuned}, "lr=1", response_column="text")) == expected
    apart = {
        name: score_table(part, response_column="text") for name, part in (("a", base), ("tuned", tuned))
    }
    assert deltas(compare(apart, "a")) == expected


@pytest.mark.parametrize("gold", ["B", 1])
def test_the_task_can_be_named_after_reading(gold):
    records = [row | {"gold": gold} for row in rows("B", "C")]
    with pytest.warns(LangspanWarning, match="golds"):
        scores = score_table(read(records), task="choice", first_option=0)
    assert scores["correct"].sum() == 14 and set(scores["gold"]) == {"B"}


def test_golds_put_into_a_read_table_are_read_even_if_zero_or_empty():
    responses = read(rows("A", "C"), task="choice")
    scores = score_table(responses.with_columns(gold=0))
    assert scores["correct"].sum() == 14 and set(scores["gold"]) == {"A"}
    for blank in (pl.lit(""), pl.lit([], pl.List(pl.String))):
        with pytest.raises(InputError, match="gold answer"):
            score_table(read(rows()).with_columns(gold=blank))


def test_what_was_said_to_read_holds_for_the_later_steps():
    """That is the groups and their tasks, the user's own verdicts, and the marks of reasoning."""
    records = rows(benchmark="mgsm") + rows("Rom", "Ulm", benchmark="xquad")
    options = {"group_column": "benchmark", "group_task": {"xquad": "text"}}
    direct = report(records, "base", **options)
    for later in (read(records, **options), score_table(read(records, **options))):
        assert_frame_equal(compare(later, "base"), direct.table)
    assert list(direct.verdicts) == ["mgsm / tuned", "xquad / tuned"]
    assert score_table(read(rows(ok=True), correct_column="ok"))["correct"].all()
    thought = [row | {"response": f"<<Let me think about it.>>{row['response']}"} for row in rows()]
    assert score_table(read(thought, reasoning_marks=("<<", ">>")))["reasoning_closed"].all()


@pytest.mark.parametrize("kind", ["path", "list"])
def test_a_users_own_columns_are_kept_and_never_taken_for_scores(kind):
    more = {"model": "m", "row": 1, "group": "g", "tags": ["a"], "correct": True, "rule": "paper"}
    records = [row | more | {"length": place} for place, row in enumerate(rows())]
    given = holder(kind, records)
    for scores in (score_table(given), score_table(read(given))):
        assert scores["length"].to_list() == list(range(24)) and scores["correct"].sum() == 14
        kept = scores.select("model", "row", "group", "tags", correct="own_correct", rule="own_rule")
        assert kept.unique().to_dicts() == [more]
    result = report(scores, "base", group_column="model")
    assert_frame_equal(result.table.drop("model"), compare(rows(), "base"))
    result.save("page.html")
    assert set(score_table(given, group_column="model").columns) == set(scores.columns)


def test_a_users_column_of_no_one_type_is_kept_as_text():
    odd = [[1], "cut \ud83d", {"a": 1}, None]
    records = [row | {"odd": odd[n % 4], "size": [1, 2.5][n % 2]} for n, row in enumerate(rows())]
    found = read(records).head(4)
    assert found["odd"].to_list() == ["[1]", "cut ?", "{'a': 1}", None] and found["size"].sum() == 7


def test_plain_scores_are_compared_as_they_are():
    scores = score_table(rows(), rule="paper").select("id", "language", "condition", "response", "faithful")
    scores = scores.with_columns(pl.col("id").cast(int), correct=pl.col("condition") == "tuned", model=1)
    table = compare(scores, baseline="base", metric=["accuracy"], group_column=["model"], gain=0.5)
    assert deltas(table) == {"accuracy": 12} and table.select("model", "target_gain").row(1) == (1, 0.5)
    assert table["doubtful"].is_null().all()


@pytest.mark.parametrize("kind", ["polars", "path"])
def test_plain_scores_with_gaps_are_compared_on_what_they_share(kind):
    scores = score_table(rows()).select("id", "language", "condition", "correct", "faithful")
    short = scores.filter(condition="tuned").head(6).with_columns(condition=pl.lit("short"))
    result = report(holder(kind, pl.concat([scores, short]).to_dicts()), "base", common=True)
    found = result.table.filter(metric="accuracy").select("condition", "problems", "missing", "delta")
    assert found.rows() == [("base", 12, 0, 0), ("tuned", 12, 0, 0.5), ("short", 6, 6, pytest.approx(1 / 3))]
    if kind == "polars":
        result.save("page.html")


def test_likelihood_logs_can_be_compared():
    table = compare(read(FAULTS / "harness_loglikelihood"), "base")
    assert table.select("metric", "value").rows() == [("accuracy", 0.5), ("accuracy", 1)]


def test_every_warning_of_the_command_reaches_the_caller(run, caplog):
    records = [{"target" if k == "gold" else k: v for k, v in row.items()} for row in rows()[1:]]
    records[0]["response"] = ""
    Path("r.json").write_text(json.dumps(records))
    printed = run("compare r.json --baseline base --common")
    caplog.set_level(logging.ERROR)
    with pytest.warns(LangspanWarning) as caught:
        compare("r.json", "base", common=True)
    said = [str(warning.message) for warning in caught]
    for words in ("`target` as gold", "unmatched", "Truncation is not recorded", "Empty response"):
        assert [note for note in said if words in note and note in printed]
    assert {warning.filename for warning in caught} == {__file__}


def test_a_sheet_of_the_command_audits_scores_in_memory(run):
    pl.DataFrame(rows()).write_csv("r.csv")
    run("audit r.csv --out sheet.csv")
    sheet = pl.read_csv("sheet.csv").with_columns(correct=0, response_language=pl.lit("de"))
    sheet.write_csv("sheet.csv")
    table = compare(score_table("r.csv"), "base", audit="sheet.csv")
    assert table.filter(condition="tuned")["delta_audited"].to_list() == [0, 0, 0]


def test_a_report_shows_and_saves_what_the_command_writes(run):
    name = "<i>t=1"
    pl.DataFrame(rows()).with_columns(pl.col("condition").replace("tuned", name)).write_csv("r.csv")
    printed = run(f"compare r.csv --baseline base --label {name}=T=1 --out c.tex --selection-out s.csv")
    result = report("r.csv", "base", label={name: "T=1"})
    assert repr(result) in printed and result.to_latex() == Path("c.tex").read_text(encoding="utf-8")
    assert "T=1" in result.to_markdown() and result.selection.height == pl.read_csv("s.csv").height
    assert "&lt;i&gt;t=1" in (shown := result._repr_html_()) and "<i>" not in shown and "<img" in shown
    assert result.figures["changes"].axes and "switches" in list(result.figures)
    with pytest.raises(InputError, match="among the inputs"):
        result.save("r.csv")


def test_scores_without_their_responses_have_a_page():
    scores = score_table(rows()).select("id", "language", "condition", "correct", "faithful")
    report(scores, "base", describe={"tuned": "Trained for longer"}).save("page.html")
    assert "Trained for longer" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: read(), "no responses"),
        (lambda: read([]), "holds no responses"),
        (lambda: read(5), "This int is none"),
        (lambda: read(rows(), tsak="choice"), "no such option"),
        (lambda: read(rows(), rule="paper"), "give `rule` to `score_table`"),
        (lambda: read(rows("B"), task="number"), "table 1, row 1: .*--task choice"),
        (lambda: score_table(rows(), tsak="choice"), "no option `tsak`"),
        (lambda: score_table(rows(), task="numbers"), "task: Input should be 'number'"),
        (lambda: score_table(read(rows()), language="fr"), "read already.*`language`"),
        (lambda: compare(score_table(rows()), "base", rule="paper"), "scored already"),
        (lambda: score_table(score_table(rows())), "scored already"),
        (lambda: compare(rows(), "base", splits=0), "`splits` cannot be 0"),
        (lambda: compare(rows(), "base", splits=0.0), "`splits` cannot be 0"),
        (lambda: compare(rows(), "base", gain=2), "proportion"),
        (lambda: compare(rows(), "base", describe={"other": "x"}), "none of the conditions: base, tuned"),
        (lambda: compare(rows(), "base", describe=["base=x", "base=y"]), "twice"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_faulty_scores_are_refused_and_plain_ones_need_no_more_than_before():
    scores = score_table(rows()).select("id", "language", "condition", "correct", "faithful")
    numbers = scores.cast({"correct": pl.Int8, "faithful": pl.Float64}).with_columns(order=1, group=2)
    assert_frame_equal(compare(scores=numbers, baseline="base"), compare(scores, "base"))
    assert compare(scores.filter(id="0"), "base").height == 6
    for faulty, message in [
        (scores.with_columns(correct=2), "true or false"),
        (scores.with_columns(correct=1.5), "from 0 to 1"),
        (scores.with_columns(correct=pl.when(pl.col("id") != "0").then(True)), "Row 1 .* no `correct`"),
        (pl.concat([scores, scores.head(1)]), "repeated"),
        (scores.head(-1), "unmatched"),
        (scores.drop("correct"), "`correct` is missing"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(faulty, "base")
