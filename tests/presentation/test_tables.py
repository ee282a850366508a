import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import synthetic
from langspan.presentation import Context, tables
from langspan.presentation.catalogue import FIGURES, TABLES
from langspan.presentation.wording import fixed, language_name, p_value, points
from synthetic_representation import frame

CONTEXT = Context("test", None, 10)
METRICS = ("accuracy", "fidelity", "joint")


def grid(**cells):
    """Cells as `r<rank>=(accuracy, fidelity, joint)`, after a baseline of 0.5, 1 and 0.5."""
    base = (0.5, 1, 0.5)
    rows = [("M", "baseline", None, None, None, None, m, v, 0, 8) for m, v in zip(METRICS, base, strict=True)]
    for name, values in cells.items():
        cell = ("M", name, "diffpca", "oblique", int(name[1:]), 0.5)
        rows += [(*cell, m, v, v - b, 8) for m, v, b in zip(METRICS, values, base, strict=True)]
    rows = frame("model cell subspace operator rank:i dose:f metric value:f delta:f problems:i", rows)
    change = pl.when(pl.col("cell") != "baseline").then("delta")
    bounds = {"low_simultaneous": change - 0.375, "high_simultaneous": change + 0.375}
    return {"grid": rows.with_columns(**bounds, truncation=0.25, flagged=pl.col("cell") == "r2")}


def conditions(*arms):
    """Arms as (run, thinking, seed, condition, pivot, x). Changes are x, −2x and −3x, from 0.9."""
    rows = [
        (*arm, metric, 0.9 + factor * x, factor * x)
        for *arm, x in arms
        for metric, factor in zip(METRICS, (1, -2, -3), strict=True)
    ]
    return {"conditions": frame("run thinking:b seed:i condition pivot metric value:f delta:f", rows)}


def written(name, frames, context, folder):
    paths = [folder / f"{name}.{kind}" for kind in ("csv", "md", "tex")]
    tables.write(name, {source: frames[source] for source in TABLES[name].sources}, context, *paths)
    return paths


def test_table1_has_the_baseline_and_each_metrics_best_cell():
    table = tables.build(
        "table1", grid(r1=(0.625, 1, 0.625), r2=(0.75, 0.5, 0.375), r3=(0.25, 1, 0.25)), CONTEXT
    )
    assert [row[:7] for row in table.rows()] == [
        ["Baseline", "baseline", "50.00", "100.00", "50.00", "25.0", "–"],
        ["Best accuracy", "r2", "75.00", "50.00", "37.50", "25.0†", "+25.00 (−12.50 to +62.50)"],
        ["Best joint", "r1", "62.50", "100.00", "62.50", "25.0", "+12.50 (−25.00 to +50.00)"],
    ]
    assert table.data["joint_delta"].to_list() == [0, -0.125, 0.125]
    assert "tie" not in " ".join(table.notes)


def test_table1_gives_a_tie_to_the_first_cell_despite_rounding_and_says_so():
    table = tables.build("table1", grid(r9=(0.3, 1, 0.1), r2=(0.1 + 0.2, 1, 0.2)), CONTEXT)
    assert table.data.select("cell", "tied_cells").rows() == [("baseline", None), ("r9", 2), ("r2", 1)]
    notes = " ".join(table.notes)
    assert "2 cells tie for best accuracy" in notes
    assert "No cell exceeds the baseline in accuracy" in notes


@pytest.mark.parametrize(
    ("hub_id", "thinking", "imported"),
    [
        ("Qwen/Qwen2.5-7B-Instruct", None, (0.0094, 0.0469)),
        ("Qwen/Qwen3-8B", True, (0.0127, 0.0003)),
        ("Qwen/Qwen3-8B", None, (0.0127, 0.0003)),
        ("Qwen/Qwen3-8B", False, (None, None)),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", None, (0.024, 0.012)),
        ("zai-org/GLM-Z1-9B-0414", None, (0.0152, 0.0008)),
        ("Qwen/Qwen2.5-0.5B-Instruct", None, (None, None)),
    ],
)
def test_table2_imports_by_hub_id_and_thinking_mode_never_by_label(hub_id, thinking, imported):
    frames = conditions(("Qwen2.5", thinking, 0, "switch", "en", 0.125))
    table = tables.build("table2", frames, replace(CONTEXT, hub_ids={"Qwen2.5": hub_id}))
    assert table.data.rows() == [("Qwen2.5", *imported, 0.125, -0.25, 0, None)]
    assert table.data.columns[1:3] == ["imported_accuracy_delta", "imported_fidelity_delta"]
    assert table.groups() == [("", 2), ("Zhao et al. (imported)", 2), ("English switch", 2)]


def test_table6_groups_runs_by_pivot_and_takes_the_first_listed_seed():
    frames = conditions(
        ("Z", None, 7, "switch", "zh", 0.01),
        ("Z", None, 7, "switch", "en", 0.02),
        ("Z", None, 7, "translate_test", "zh", 0.03),
        ("Z", None, 7, "cue", "zh", 0.05),
        ("Z", None, 0, "switch", "zh", 0.2),
        ("A", None, 0, "switch", "zh", 0.04),
    )
    assert tables.build("table6", frames, CONTEXT).rows() == [
        ["Chinese", "Z", "7", "+1.00", "−2.00", "−3.00", "+3.00", "−6.00", "−9.00"],
        ["Chinese", "A", "0", "+4.00", "−8.00", "−12.00", "–", "–", "–"],
        ["English", "Z", "7", "+2.00", "−4.00", "−6.00", "–", "–", "–"],
    ]
    assert tables.build("cue", frames, CONTEXT).rows() == [["Chinese", "Z", "7", "+5.00", "−10.00", "−15.00"]]


def test_table7_has_joint_accuracy_per_seed_for_instructed_runs_only():
    frames = conditions(
        ("A", None, 0, "native", None, 0),
        ("B", None, 0, "native", None, 0),
        ("B", None, 0, "switch", "en", 0.2),
        ("B", None, 0, "switch", "zh", 0.25),
        ("B", None, 0, "cue", "en", 0.1),
        ("B", None, 0, "instruction", "en", 0.01),
        ("B", None, 3, "native", None, 0.02),
        ("B", None, 3, "instruction", "en", 0.03),
    )
    table = tables.build("table7", frames, CONTEXT)
    assert [column.header for column in table.columns[2:]] == ["Seed 0 (%)", "Seed 3 (%)"]
    assert table.rows() == [
        ["B", "Native prompt", "90.00", "84.00"],
        ["B", "English switch", "30.00", "–"],
        ["B", "English + target instruction", "87.00", "81.00"],
        ["B", "Chinese switch", "15.00", "–"],
    ]


def test_table5_reads_full_removal_at_the_designated_layer_and_the_lowest_of_any_sweep():
    rows = [
        ("before_think", "depth", 3, True, "mean_svd", 10, 1, "frozen", 0.01, True),
        ("before_think", "depth", 3, True, "mean_svd", 10, 1, "retrained", 0.02, False),
        ("last", "depth", 0, False, "mean_svd", 10, 1, "frozen", 0.11, True),
        ("last", "depth", 0, False, "mean_svd", 10, 1, "retrained", 0.9123, False),
        ("last", "rank", 5, True, "mean_svd", 2, 1, "frozen", 0.22, True),
        ("last", "strength", 5, True, "mean_svd", 10, 0.5, "frozen", 0.33, True),
        ("last", "depth", 5, True, "mean_svd", 10, 1, "frozen", 0.44, True),
        ("last", "rank", 5, True, "mean_svd", 10, 1, "frozen", 0.44, True),
        ("last", "depth", 5, True, "mean_svd", 10, 1, "retrained", 0.99, True),
        ("last", "strength", 5, True, "random", 10, 1, "frozen", 0.97, True),
        ("last", "strength", 5, True, "random", 10, 1, "retrained", 1, True),
        ("last", "chance", 0, False, None, None, None, "chance", 0.07, True),
        ("last", "chance", 5, True, None, None, None, "chance", 0.08, True),
    ]
    columns = "position sweep layer:i designated:b subspace rank:i strength:f probe accuracy:f converged:b"
    table = tables.build(
        "table5", {"probes": frame(columns, rows).with_columns(model=pl.lit("M"), languages=11)}, CONTEXT
    )
    assert table.rows() == [
        ["M", "5", "0.440 / 0.990", "– / –", "– / –", "0.970 / 1.000", "0.091", "0.080", "0.9123"]
    ]
    assert table.notes[-1].startswith("1 probe stopped")


def test_table4_and_capture_by_rank_follow_each_corpus_own_minimum():
    where = "model position corpus split layer:i depth:f"
    minima = [
        ("M", "last", "MATH", "held_out", 1, 0.25, 10, 0.4314, 0.4786, 0.99714),
        ("M", "last", "MGSM", "cross_corpus", 2, 0.5, 10, 0.3, 0.35, float("nan")),
        ("M", "before_think", "MATH", "held_out", 2, 0.5, 10, 0.1, 0.1, 0.1),
    ]
    capture = [
        (*minimum[:4], layer, layer / 4, "diffpca", rank, layer / 10 + rank / 1000)
        for minimum in minima
        for layer in (1, 2)
        for rank in (20, 10)
    ]
    frames = {
        "minima": frame(f"{where} rank:i mean_svd:f diffpca:f pearson:f", minima),
        "capture": frame(f"{where} subspace rank:i capture:f", capture),
    }
    assert tables.build("table4", frames, CONTEXT).rows() == [
        ["M", "MATH (held out)", "0.431", "0.479", "1", "0.25", "0.9971"],
        ["M", "MGSM (cross-corpus)", "0.300", "0.350", "2", "0.50", "–"],
    ]
    assert [
        (row[1][:4], row[4], row[6]) for row in tables.build("capture_by_rank", frames, CONTEXT).rows()
    ] == [
        ("MATH", "10", "0.1100"),
        ("MATH", "20", "0.1200"),
        ("MGSM", "10", "0.2100"),
        ("MGSM", "20", "0.2200"),
    ]


def test_containment_says_where_inlp_reaches_chance_or_that_it_does_not():
    rounds = [
        ("same_corpus", 10, 0.5, False),
        ("same_corpus", 20, 0.1, True),
        ("cross_corpus", 10, 0.9, False),
    ]
    rows = frame("fitted_on dimensions:i accuracy:f at_chance:b", rounds)
    rows = rows.with_columns(model=pl.lit("M"), method=pl.lit("inlp"), problems=40, converged=True)
    _, same, other = tables.build("containment", {"containment": rows}, CONTEXT).notes
    assert all(note.startswith("M:") and "INLP on 40 problems" in note for note in (same, other))
    assert all(fact in same for fact in ("same corpus", "reaches chance", "0.100", "20 dimensions"))
    assert all(fact in other for fact in ("other corpus", "short of chance", "0.900", "10 dimensions"))


def test_two_rows_for_one_place_are_an_error():
    with pytest.raises(pl.exceptions.PolarsError, match="item"):
        tables.build("table6", conditions(*[("A", None, 0, "switch", "en", 0.1)] * 2), CONTEXT)


def test_the_studys_note_never_replaces_a_tables_own_column(monkeypatch):
    own = tables.Table(pl.DataFrame({"note": ["mine"]}), [])
    monkeypatch.setattr(TABLES["table1"], "build", lambda *_: own)
    with pytest.raises(ValueError, match="note"):
        tables.build("table1", {}, CONTEXT)


@pytest.mark.parametrize("name", ["table2", "table6"])
def test_a_later_seed_of_the_opposite_sign_is_named(name):
    arms = [("A", None, 4, "switch", "en", 0.1), ("A", None, 1, "switch", "en", -0.02)]
    arms += [("B", None, 0, "switch", "en", 0.1), ("B", None, 2, "switch", "en", 0.3)]
    table = tables.build(name, conditions(*arms), CONTEXT)
    opposite = [note for note in table.notes if "opposite sign" in note]
    assert table.data["seed"].to_list() == [4, 0]
    assert all(fact in opposite[0] for fact in ("seed 1", "accuracy", "switch-en", "−2.00"))
    assert "B also has seed 2" in " ".join(table.notes) and "seed 2" not in " ".join(opposite)


def test_a_bootstrap_p_of_zero_is_bounded_by_its_replicates_and_holms_by_its_family_too():
    rows = grid(r1=(1, 1, 1), r2=(1, 1, 1), r3=(1, 1, 1))["grid"]
    zero = pl.when(pl.col("cell") != "baseline").then(0.0)
    table = tables.build(
        "grid",
        {"grid": rows.with_columns(p=zero, p_holm=zero, p_exact=zero + 0.25)},
        replace(CONTEXT, replicates=1000),
    )
    assert {tuple(row[5:8]) for row in table.rows()} == {("–", "–", "–"), ("<0.0020", "<0.0060", "0.2500")}
    assert [p_value(3e-9), p_value(0.00012), p_value(0, 2 / 3000), p_value(0, 1.5)] == [
        "<0.0001",
        "0.0001",
        "<0.0007",
        "≤1",
    ]


def test_any_language_code_has_a_name():
    names = [language_name(code, {"qaa": "Mine"}) for code in ("de", "yo", "pt-BR", "qaa", "qzz")]
    assert names[:2] == ["German", "Yoruba"] and "Portuguese" in names[2] and names[3:] == ["Mine", "qzz"]


def test_what_rounds_to_zero_has_no_sign():
    assert [points(-1e-9), points(1e-9), points(-0.0001), fixed(-0.5, 1)] == ["0.00", "0.00", "−0.01", "−0.5"]


@pytest.fixture(scope="module")
def small():
    return synthetic.small(effect=0)


@pytest.mark.parametrize("name", TABLES)
def test_every_table_carries_the_note_with_or_without_rows(name, small, tmp_path):
    for frames in (small.frames, {source: rows.clear() for source, rows in small.frames.items()}):
        csv, md, tex = written(name, frames, small.context, tmp_path)
        rows = pl.read_csv(csv)
        assert rows.columns[-1] == "note"
        assert rows["note"].to_list() == [small.note] * tables.build(name, frames, small.context).data.height
        assert small.note in md.read_text(encoding="utf-8")
        assert small.note in tex.read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def varied():
    return synthetic.small(problems=40, instructed=("Tiny greedy",), thinkers=("Tiny",))


@pytest.mark.parametrize("name", [name for name in TABLES if name != "claims"])
def test_every_number_that_a_reader_sees_is_in_the_csv(name, varied, tmp_path):
    table = tables.build(name, varied.frames, varied.context)
    saved = pl.read_csv(written(name, varied.frames, varied.context, tmp_path)[0], infer_schema_length=None)
    values = saved.select(pl.selectors.numeric().cast(pl.Float64)).to_numpy().ravel()
    values = np.append(values, 100 * values)
    cells = (text for row in table.rows() for c, text in zip(table.columns, row, strict=True) if c.numeric)
    shown = {number for text in cells for number in re.findall(r"(?<![<\d.])−?\d+\.(?:\d+)", text)}

    def is_saved(number):
        rounding = 0.501 * 10 ** -len(number.partition(".")[2])
        return (np.abs(values - float(number.replace("−", "-"))) <= rounding).any()

    assert [number for number in shown if not is_saved(number)] == []


def test_table1_and_table5_keep_their_csv_columns_and_add_what_the_page_shows(varied):
    table1, table5 = (tables.build(name, varied.frames, varied.context).data for name in ("table1", "table5"))
    assert table1.columns[13:17] == ["tied_cells", "truncation", "flagged", "accuracy_low_simultaneous"]
    assert table5.columns[-4:] == ["chance", "lowest_retrained", "uniform_chance", "note"]
    assert table5["uniform_chance"].to_list() == [0.25]


def test_the_csv_keeps_every_digit_and_no_label_becomes_a_formula(tmp_path):
    frames = conditions(("=1+1", None, 0, "switch", "en", 1 / 3))
    rows = pl.read_csv(written("table2", frames, CONTEXT, tmp_path)[0])
    assert rows.row(0) == ("'=1+1", None, None, 1 / 3, -2 / 3, 0, None)


def test_only_controls_and_search_need_further_generation():
    assert [name for name, spec in (TABLES | FIGURES).items() if spec.extended] == ["controls", "search"]
    assert FIGURES["figure1"].sources == ("capture", "minima")


def test_the_representation_target_has_what_needs_no_generation():
    assert [name for name, spec in TABLES.items() if spec.representation] == [
        *("table4", "table5", "containment", "position", "capture", "capture_by_rank", "probes", "boundary")
    ]
    assert [name for name, spec in FIGURES.items() if not spec.representation] == ["figure3", "figure5"]


def test_the_catalogue_imports_nothing_heavy():
    code = "import sys, langspan.presentation.catalogue; print({'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
