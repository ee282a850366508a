"""Conditions that differ only by a number are sorted by it, and drawn along it."""

import polars as pl
import pytest

import langspan
from langspan.data.series import in_order, series

pytestmark = pytest.mark.filterwarnings("ignore::langspan.errors.LangspanWarning")
FAITHFUL = {"s1000": 10, "base": 40, "s100": 39, "other": 40, "s200": 25}  # of 40


def scores(faithful):
    return pl.DataFrame(
        {"id": n, "language": "de", "condition": name, "correct": n % 2 == 0, "faithful": n < count}
        for name, count in faithful.items()
        for n in range(40)
    )


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("b s100 s1000 a s200", "b s100 s200 s1000 a"),
        ("step@10 step@-1 step@3 step@0.5", "step@-1 step@0.5 step@3 step@10"),
        ("qwen3-8b/ckpt-1000 qwen3-8b/ckpt-200", "qwen3-8b/ckpt-200 qwen3-8b/ckpt-1000"),
        ("lr1e-3 lr5e-5 lr1e-4", "lr5e-5 lr1e-4 lr1e-3"),
        ("r1-s20 r2-s20 r1-s3 r2-s3", "r1-s3 r1-s20 r2-s3 r2-s20"),
        ("s30-v2 s4-v2 s100-v2", "s4-v2 s30-v2 s100-v2"),
        ("b9 a1", "b9 a1"),
    ],
)
def test_a_series_is_sorted_where_it_starts(given, wanted):
    assert in_order(given.split()) == wanted.split()


def test_names_that_differ_in_more_than_a_number_are_no_series():
    assert series(["gpt-4", "llama-3", "a1-b1", "a2-b2"]) == {}


def test_the_table_the_figure_and_the_page_follow_the_number(tmp_path):
    result = langspan.report(scores(FAITHFUL), "base")
    assert list(result.verdicts) == ["s100", "s200", "s1000", "other"]
    axes = result.figures["curves"].axes
    assert [ax.get_ylabel() for ax in axes] == ["Accuracy (%)", "Fidelity (%)", "Joint (%)"]
    baseline, line, *marks = axes[1].lines
    assert baseline.get_ydata()[0] == 100
    assert line.get_xydata().tolist() == [[100, 97.5], [200, 62.5], [1000, 25]]
    hollow = {x: mark.get_markerfacecolor() == "white" for mark in marks for x in mark.get_xdata()}
    assert hollow == {100: True, 200: False, 1000: False}
    last = result.table.filter(condition="s1000", metric="fidelity")["low_simultaneous", "high_simultaneous"]
    bar = axes[1].collections[0].get_segments()[-1][:, 1]
    assert bar == pytest.approx([100 * (1 + end) for end in last.row(0)])
    result.save(tmp_path / "page.html")
    assert 'id="figure-curves"' in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(("name", "label"), [("run/step-{}", "Step"), ("s{}", "Number in s#")])
def test_the_axis_says_what_the_number_counts(name, label):
    result = langspan.report(scores({"base": 40} | {name.format(n): 30 for n in (1, 2, 3)}), "base")
    assert result.figures["curves"].axes[0].get_xlabel() == label


def test_a_baseline_can_start_the_curve_and_seeds_make_none():
    result = langspan.report(scores({"s50": 30, "s0": 40, "s7": 36}), "s0")
    assert result.figures["curves"].axes[1].lines[1].get_xdata().tolist() == [0, 7, 50]
    seeds = scores({f"a (seed {n})": 30 for n in range(3)})
    assert "curves" not in langspan.report(seeds, "a (seed 0)").figures
