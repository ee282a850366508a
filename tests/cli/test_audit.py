"""From `langspan audit` through a reader's spreadsheet to `compare --audit`."""

import shutil
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from answering import ENGLISH, GERMAN, responses
from langspan import InputError
from langspan.cli import app
from langspan.readers.audit_sheet import read_sheet

PROBLEMS = 300
READING = "a.csv b.csv --correct-column verdict --workers 1"


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """A folder with a sheet. Both conditions get 70% right, and the scorer loses most of `a`'s."""
    with chdir(folder := tmp_path_factory.mktemp("drawn")):
        for name, kept in (("a", 60), ("b", 210)):
            rows = responses(GERMAN, 210, PROBLEMS).with_columns(verdict=pl.col("id") < kept, question="gold")
            rows.with_columns(pl.col("response") + " " * (name == "b")).write_csv(f"{name}.csv")
        done = CliRunner().invoke(app, f"audit {READING} --size 200 --out s.csv", catch_exceptions=False)
    assert "200 of the 600 responses to s.csv" in done.output
    return folder


@pytest.fixture
def sheet(run, drawn):
    """Puts those files where the commands run. Returns a truly filled sheet."""
    shutil.copytree(drawn, Path.cwd(), dirs_exist_ok=True)
    return filled(pl.read_csv("s.csv", infer_schema=False))


def filled(sheet):
    right = pl.col("response").str.contains("-1").not_().cast(pl.Int8).cast(pl.String)
    language = pl.when(pl.col("response").str.contains("Antwort")).then(pl.lit("German"))
    return sheet.with_columns(correct=right, response_language=language.otherwise(pl.lit("en")))


def audited(run, sheet=None, options=READING, file="f.csv"):
    if sheet is not None:
        sheet.write_csv(file)
    text = run(f"compare {options} --baseline a --audit {file} --out c.csv")
    return text, pl.read_csv("c.csv").filter(condition="b", metric="accuracy").row(0, named=True)


def width(row):
    return row["high_audited"] - row["low_audited"]


def blank(sheet, where, text=None):
    label = pl.col("correct", "response_language")
    return sheet.with_columns(pl.when(~where).then(label).otherwise(pl.lit(text, pl.String)))


def test_the_sheet_is_blind_and_a_larger_one_continues_it(run, sheet):
    written = pl.read_csv("s.csv")
    assert " ".join(written.columns) == "row language question gold response correct response_language"
    assert written["correct"].count() == written["response_language"].count() == 0
    assert written["row"].is_unique().all() and not written["gold"].is_sorted()
    run(f"audit {READING} --size 5000 --out all.csv")
    whole = pl.read_csv("all.csv")
    assert whole.height == 600 and whole.head(200).equals(written)


def test_an_audit_takes_away_a_gain_that_the_scorer_made(run, sheet):
    text, row = audited(run, sheet)
    assert (row["delta"], row["shown"]) == (0.5, True) and row["low_audited"] < 0 < row["high_audited"] < 0.2
    assert "b: after the audit, no significant change in accuracy" in text
    assert "As scored, the accuracy gain (+50.0 points)" in text
    assert "200 of the sheet's 200 rows are labelled.\n" in text


def test_a_half_filled_sheet_works_and_says_so(run, sheet):
    whole, place = audited(run, sheet)[1], pl.int_range(pl.len())
    for unlabelled in (place >= 100, place < 100):
        text, row = audited(run, blank(sheet, unlabelled))
        assert "100 of the sheet's 200 rows are labelled. The rest are unlabelled" in text
        assert width(whole) < width(row) < 0.5 and row["low_audited"] < 0 < row["high_audited"]


@pytest.mark.parametrize("column", ["gold", "response", "row"])
def test_the_top_half_of_a_sorted_sheet_gives_an_interval_that_covers(run, sheet, column):
    """The misread responses have the middle golds, so sorting leaves the labelled ones no random sample."""
    ranked = sheet.sort(pl.col(column).cast(pl.Int64) if column == "gold" else column, descending=True)
    text, row = audited(run, blank(ranked, pl.int_range(pl.len()) >= 100))
    assert row["low_audited"] < 0 < row["high_audited"] and "allow for any label on them" in text


def test_na_is_a_blank_and_no_is_norwegian_only_where_that_was_asked(run, sheet):
    lower = pl.int_range(pl.len()) >= 100
    audited(run, blank(sheet, lower))
    expected = Path("c.csv").read_text()
    audited(run, blank(sheet, lower, "NA"))
    assert Path("c.csv").read_text() == expected
    Path("n.csv").write_text("row,language,response_language\nk,nb,no\nl,da,nb\n")
    assert read_sheet(Path("n.csv"))["response_language"].to_list() == ["no", "no"]


@pytest.mark.parametrize("mark", [None, "?"])
def test_a_reader_who_skips_the_misread_responses_does_not_confirm_the_gain(run, sheet, mark):
    misread = pl.col("gold").cast(pl.Int64).is_between(60, 209) & ~pl.col("response").str.ends_with(" ")
    text, row = audited(run, blank(sheet, misread, mark))
    assert row["low_audited"] < 0 and "allow for any label on them" in text


def test_one_label_audits_its_own_metric(run, sheet):
    text, _ = audited(run, sheet.drop("response_language"))
    assert "Without labels, fidelity and joint accuracy cannot be audited" in text
    assert pl.read_csv("c.csv").drop_nulls("delta_audited")["metric"].to_list() == ["accuracy"]


def test_a_sheet_as_a_spreadsheet_saves_it_gives_the_same_result(run, sheet):
    expected = audited(run, sheet)[1]
    saved = sheet.sort("gold").with_columns(pl.col("correct").replace({"1": "WAHR", "0": "FALSCH"}), note=1)
    Path("x.csv").write_bytes(saved.write_csv(separator=";", line_terminator="\r\n").encode("cp1252"))
    saved.with_columns(correct=pl.col("correct") == "WAHR").write_excel("x.xlsx")
    assert audited(run, file="x.csv")[1] == expected == audited(run, file="x.xlsx")[1]
    run(f"audit {READING} --size 200 --out s.xlsx")
    assert (
        audited(run, filled(pl.read_excel("s.xlsx")).with_columns(pl.col("correct").replace("1", "１")))[1]
        == expected
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda sheet: blank(sheet, pl.lit(True)), "No row of the sheet is labelled"),
        (lambda sheet: pl.concat([sheet, sheet.head(1)]), "line 202: the key .* occurs twice"),
        (lambda sheet: sheet.with_columns(correct=pl.lit("mostly")), "line 2: `correct` must be 1 or 0"),
        (lambda sheet: sheet.with_columns(response_language=pl.lit("Germish")), "unknown language"),
        (lambda sheet: sheet.with_columns(response_language=pl.lit("No")), "not yes or no"),
        (lambda sheet: sheet.with_columns(language=pl.lit("fr")), "another language"),
        (lambda sheet: sheet.drop("row"), "no column 'row'"),
    ],
)
def test_a_faulty_sheet_is_refused(run, sheet, change, message):
    with pytest.raises(InputError, match=message):
        audited(run, change(sheet))


def test_a_sheet_from_other_responses_is_refused(run, sheet):
    other = pl.read_csv("b.csv")
    other[7, "response"] = "Die Antwort ist 7."
    other.write_csv("b.csv")
    with pytest.raises(InputError, match="drawn from other responses"):
        audited(run, sheet)


def test_a_readers_work_is_never_overwritten(run, sheet):
    sheet.write_csv("s.csv")
    for line in (f"audit {READING} --out s.csv", f"compare {READING} --baseline a --audit s.csv --out s.csv"):
        with pytest.raises(InputError, match="another"):
            run(line)
    assert pl.read_csv("s.csv")["correct"].count() == 200


@pytest.mark.parametrize("drawn_with", ["", "--baseline a"])
def test_a_wholly_labelled_sheet_gives_the_true_changes_in_each_group_and_language(run, drawn_with):
    parts = [
        responses(template, right, problems, language).with_columns(
            model=pl.lit(model), condition=pl.lit(condition), verdict=False
        )
        for model, template, after in (("m", GERMAN, 20), ("n", ENGLISH, 10))
        for condition, right, problems in (("a", 5, 21), ("b", after, 20))
        for language in ("de", "en")
    ]
    pl.concat(parts).write_csv("all.csv")
    reading = "all.csv --group-column model --correct-column verdict --workers 1"
    run(f"audit {reading} {drawn_with}")
    audited(run, filled(pl.read_csv("sheet.csv")), f"{reading} --common --by language")
    found = pl.read_csv("c.csv").filter(condition="b", metric="joint")
    assert found.select("model", "language", "delta", "delta_audited").rows() == [
        ("m", "pooled", 0, 0.375),
        ("n", "pooled", 0, 0.125),
        ("m", "de", 0, 0.75),
        ("m", "en", 0, 0),
        ("n", "de", 0, 0),
        ("n", "en", 0, 0.25),
    ]


def test_a_sheet_that_a_model_filled_is_named_as_such(run, sheet):
    text, _ = audited(run, sheet.with_columns(reader=pl.lit("judge-7b")))
    assert "a model's reading (judge-7b)" in text


def test_the_audited_change_is_of_the_same_pairs_and_clusters_as_the_scored_one(run):
    """With every response labelled as we read it, the audit has nothing to add to the test."""
    gains = pl.col("id") < 60  # in three of the ten passages
    for name, right in (("a", ~gains), ("b", pl.lit(True))):
        rows = responses(GERMAN, 200, 200).with_columns(cluster=pl.col("id") // 20)
        response = pl.when(right).then("response").otherwise(pl.lit(GERMAN.format(-1)))
        failed = (pl.col("id") >= 160) & (name == "b")
        rows.with_columns(response=pl.when(~failed).then(response)).write_ndjson(f"{name}.jsonl")
    assert "Wrote 360 of the 360" in run("audit a.jsonl b.jsonl --workers 1")
    row = audited(run, filled(pl.read_csv("sheet.csv")), "a.jsonl b.jsonl --workers 1")[1]
    assert row["delta_audited"] == row["delta"] == 60 / 160 and row["low_audited"] <= 0
    assert (row["low_audited"], row["high_audited"]) == pytest.approx((row["low"], row["high"]))
