"""What a study's outputs make of its `statistics` settings, and of a sample that is not plain."""

from dataclasses import replace

import polars as pl
import pytest

import synthetic
from langspan.config import load_study
from langspan.config.context import context
from langspan.presentation import Context, tables
from langspan.presentation.claims.generation import CLAIMS
from langspan.presentation.figures.scan import scan_sentence
from langspan.scoring import score_table
from langspan.stages.frames import conditions_frame, grouped
from langspan.stages.reports import conditions_page, write_report

RUNS = {"r": {"label": "R", "model": "M", "thinking": None}}
CONTEXT = Context("test", None, 10)


@pytest.fixture(scope="module")
def scores():
    """40 problems on 8 passages. The switch answers in English, is cut off in 10, and has 3 filtered."""
    texts = {"native": "Sie hat also insgesamt 7 Äpfel.", "switch-en": "So she has 7 apples in total."}
    rows = pl.DataFrame(
        {"id": str(n), "condition": name, "response": text, "cluster": str(n // 5)}
        | {
            "truncated": name != "native" and n >= 30,
            "missing": "filtered" if name != "native" and n < 3 else None,
        }
        for name, text in texts.items()
        for n in range(40)
    ).with_columns(language=pl.lit("de"), gold=7, run=pl.lit("r"), seed=0)
    return score_table(rows, "robust", workers=1).with_columns(rows["response"])


def test_only_the_preset_paper_has_its_rule_and_is_set_beside_its_numbers():
    own, paper, rescored = (
        context(load_study(settings))
        for settings in (
            {"preset": "demo"},
            {"preset": "paper"},
            {"preset": "paper", "statistics": {"rule": "robust"}},
        )
    )
    assert [found["rule"] for found in (own, paper, rescored)] == ["robust", "paper", "robust"]
    assert paper["paper_models"] and not rescored["paper_models"]


@pytest.mark.parametrize(("rule", "other"), [("robust", "paper"), ("paper", "robust")])
def test_the_claims_name_each_verdicts_rule(rule, other):
    study = synthetic.small()
    frames = study.frames | {"grid_other_rule": study.frames["grid"].clear()}
    table = tables.build("claims", frames, replace(study.context, rule=rule))
    row = table.data.row(by_predicate=pl.col("claim") == "best_loses_joint", named=True)
    assert row[f"evidence_{rule}"] == row["evidence"] and "no edited cell" in row[f"evidence_{other}"]
    assert f"under the {rule} scoring rule" in table.notes[0]


def test_tables_and_claims_count_clusters_and_missing_responses(scores):
    frames = {"conditions": conditions_frame(scores, RUNS, replicates=20)}
    notes = " ".join(tables.build("table6", frames, CONTEXT).notes)
    assert "37 problems in 8 clusters" in notes and "3 missing responses" in notes
    finding = next(claim for claim in CLAIMS if claim.name == "switches_trade").test(frames, CONTEXT)
    assert finding.verdict == "inconclusive" and "8 clusters" in finding.evidence[-1]


@pytest.mark.parametrize(("gap", "flagged"), [(0.05, True), (0.5, False)])
def test_the_conditions_report_obeys_the_truncation_gap(scores, tmp_path, gap, flagged):
    table, (page,) = conditions_page(grouped(scores, RUNS), "robust", gap)
    said = write_report({tmp_path / "report.html": page}, [])
    assert ("truncation changes" in said) == table["flagged"].any() == flagged
    assert "3 of its own" in said and "3 missing responses" in (tmp_path / "report.html").read_text("utf-8")


def test_a_scan_says_how_it_broke_a_tie():
    scan = pl.DataFrame({"block": [5, 4, 3], "chosen": [True, False, False], "tied": [False, True, True]})
    scan = scan.with_columns(strength=1.0, metric=pl.lit("joint"), gain=0.1, share=0.01)
    assert "2 places that tied" in scan_sentence(scan) and "later block" in scan_sentence(scan)
    assert "tie" not in scan_sentence(scan.with_columns(tied=False))
    assert "accuracy" in scan_sentence(scan)
    assert "accuracy" not in scan_sentence(scan.with_columns(graded=True))


def test_a_study_knows_how_many_questions_share_a_passage(shared_data):
    xquad = {"source": str(shared_data / "xquad"), "task": "text", "split": 0.2}
    corpora = {"fit": {"source": xquad["source"]}, "eval": xquad}
    assert 4 < context(load_study({"preset": "remedies-xquad", "corpora": corpora}))["cluster_size"] < 15
    assert context(load_study({"preset": "demo"}))["cluster_size"] == 1
