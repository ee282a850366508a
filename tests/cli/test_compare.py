from pathlib import Path

import polars as pl
import pytest

from answering import ENGLISH, GERMAN, responses
from langspan import InputError

FAULTS = Path(__file__).parents[1] / "data" / "faults"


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
    assert comparison.filter(metric="joint")["delta"].to_list() == [0, -0.375, 0.375]
    assert pl.read_csv("s.csv").filter("selected")["condition"].to_list() == ["switch", "better"]


def test_the_first_releases_flags_and_columns_still_work(run):
    for name, right in (("a", 10), ("b", 30)):
        rows = responses(GERMAN, right).drop("language").with_columns(arm=pl.lit(name), cut=False)
        rows.rename({"id": "n", "gold": "y", "response": "text"}).write_csv(f"{name}.csv")
    run(
        "compare a.csv b.csv --baseline a --rule paper --out c.parquet --common --selection-out s.jsonl "
        "--splits 10 --seed 1 --id-column n --gold-column y --response-column text "
        "--condition-column arm --truncated-column cut --language de --decimal-mark . "
        "--encoding utf-8 --workers 1"
    )
    comparison = pl.read_parquet("c.parquet")
    assert " ".join(comparison.columns[:14]) == (
        "condition metric value delta low high p p_holm low_simultaneous high_simultaneous truncation "
        "truncation_delta flagged problems"
    )
    assert comparison["delta"].to_list() == [0, 0, 0, 0.5, 0, 0.5] and set(comparison["truncation"]) == {0}
    assert " ".join(pl.read_ndjson("s.jsonl").columns) == (
        "metric condition delta win_share selected selected_gain honest_gain honest_low honest_high optimism "
        "splits missing"
    )


def test_compare_on_common_problems_is_a_choice(run):
    responses(GERMAN, 15).write_csv("a.csv")
    responses(GERMAN, 15, problems=20).write_csv("b.csv")
    with pytest.raises(InputError, match="20 of 60 rows are unmatched"):
        run("compare a.csv b.csv --baseline a")
    text = run("compare a.csv b.csv --baseline a --common")
    assert "20 of 60 rows are unmatched and left out" in text and "With only 20 problems" in text


def compared(run, files):
    text = run(f"compare {files} --baseline a --workers 1 --out c.csv")
    return text, pl.read_csv("c.csv").filter(condition="b", metric="accuracy").row(0, named=True)


def test_a_gain_that_is_mostly_drift_does_not_read_as_holding(run):
    text, row = compared(run, FAULTS / "gain_is_mostly_drift.csv")
    assert "only 6.0 of the 40.0 points hold" in text and "Fidelity falls (-74.0 points)" in text
    assert "holds" not in text and row["delta_with_drift"] == pytest.approx(0.34)


def test_four_changes_in_250_show_no_gain(run):
    text, row = compared(run, f"{FAULTS}/four_of_250_change.csv --gain 5")
    assert (row["p"], row["shown"]) == (0.125, False) and "no significant accuracy gain" in text
    assert "could detect, 80% of the time, is about 3.1 points" in text and "A gain of 5 points needs" in text


def test_ids_that_name_their_language_are_one_observation_however_they_are_paired(run):
    file = FAULTS / "ids_per_language.csv"
    for option, problems in (("", 40), ("--pair-by id", 120)):
        _, row = compared(run, f"{file} {option}")
        assert (row["problems"], row["clusters"], row["shown"]) == (problems, 40, False)


def test_rows_by_language_go_to_every_format(run, tmp_path):
    for name, right in (("a", 10), ("b_&", 30)):
        pl.concat([responses(GERMAN, right), responses(ENGLISH, 10, language="en")]).write_csv(f"{name}.csv")
    line = "compare a.csv b_&.csv --baseline a --workers 1 --out"
    assert "By language" not in run(f"{line} pooled.csv") and "language" not in pl.read_csv("pooled.csv")
    assert "By language" in run(f"{line} c.csv --by language")
    joint = pl.read_csv("c.csv").filter(condition="b_&", metric="joint").select("language", "delta", "shown")
    assert joint.rows() == [("pooled", 0.25, True), ("de", 0.5, True), ("en", 0, False)]
    run(f"{line} c.tex --by language")
    run(f"{line} c.md")
    assert r"b\_\& & de & Joint & 75.0 & +50.0 &" in (tmp_path / "c.tex").read_text("utf-8")
    assert "| Joint | 50.0 | +25.0 |" in (tmp_path / "c.md").read_text("utf-8")


def test_a_report_of_responses_without_gold_opens_with_the_change_in_fidelity(run, tmp_path):
    responses(ENGLISH, 0).drop("gold").write_csv("a.csv")
    responses(GERMAN, 0).drop("gold").write_csv("b.csv")
    text = run("compare a.csv b.csv --baseline a --task none --workers 1 --report r.html")
    assert "b: fidelity rises (+100.0 points)." in text and "Accuracy" not in text
    assert "idelity rises (+100.0 points)." in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("option", "message"),
    [("--out c.xlsx", r"\.tex, \.md"), ("--report r.pdf", r"\.html"), ("--gain 0", "percentage points")],
)
def test_a_bad_option_is_refused_before_any_file_is_read(run, option, message):
    with pytest.raises(InputError, match=message):
        run(f"compare missing.csv --baseline a {option}")
