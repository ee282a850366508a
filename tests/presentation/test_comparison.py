import matplotlib as mpl
import numpy as np
import polars as pl
import pytest

from langspan.methods.choice import Choice
from langspan.presentation.analysis import analyse
from langspan.presentation.figures import comparison as figures
from langspan.presentation.figures import curves
from langspan.presentation.figures.style import RC
from langspan.presentation.tables import comparison as tables

ARMS = [("c1", "mine", 1), ("c2", "mine", 2), ("c3", "told", None)]


def scores(conditions=4):
    """Each further condition gets 2 more of 40 problems right, and drifts on 1 more, in two languages."""
    rows = [
        (n, code, f"c{k}", n < 10 + 2 * k, n < 40 - k)
        for k in range(conditions)
        for code in ("de", "th")
        for n in range(40)
    ]
    return pl.DataFrame(rows, ["id", "language", "condition", "correct", "faithful"], orient="row")


def drawn(drawer, frame):
    with mpl.rc_context(RC):
        return drawer(frame)


def test_a_reader_gets_one_interval_which_the_figure_draws_too():
    pooled = analyse(scores(), "c0", splits=5).pooled
    table, (figure, sentences) = tables.changes(pooled), drawn(figures.trade_off, pooled)
    assert [c.header for c in table.columns if "interval" in c.header] == ["Simultaneous 95% interval"]
    assert sentences[0] == "Bars are simultaneous 95% intervals." and not figure.texts
    point, upright = figure.axes[0].lines[-1], figure.axes[0].collections[-1]
    row = pooled.filter(condition="c3", metric="accuracy").row(0, named=True)
    low, high = (100 * row[f"{end}_simultaneous"] for end in ("low", "high"))
    assert point.get_xydata()[0] == pytest.approx([-7.5, 15])
    assert upright.get_segments()[0][:, 1] == pytest.approx([low, high])
    assert table.rows()[9] == [
        "c3",
        "Accuracy",
        "40.0",
        "+15.0",
        f"−{-low:.1f} to +{high:.1f}",
        "0.0938",
        "no",
    ]


@pytest.mark.parametrize("metrics", [["accuracy"], ["accuracy", "fidelity"]])
def test_a_condition_with_too_few_clusters_has_no_detectable_change_and_the_others_keep_theirs(metrics):
    passage = pl.col("id").clip(lower_bound=5).cast(pl.String)  # 35 clusters, of which c2 answers 15
    lacking = (pl.col("condition") == "c2") & (pl.col("id") >= 20)
    rows = scores(3).with_columns(cluster=passage, missing=pl.when(lacking).then(pl.lit("filtered")))
    analysis = analyse(rows, "c0", metrics=metrics, splits=1)
    known, unknown = analysis.pooled.filter(metric="accuracy")["detectable"][1:]
    assert (
        unknown is None
        and f"about {100 * known:.1f} points (too few clusters to say for c2)" in analysis.power[0]
    )
    assert "over 100" not in analysis.power[0]


def test_a_change_beyond_any_possible_is_still_said_to_be_so():
    lacking = (pl.col("condition") == "c2") & (pl.col("id") >= 3)
    rows = scores(3).with_columns(missing=pl.when(lacking).then(pl.lit("filtered")))
    assert "to over 100 points" in analyse(rows, "c0", metrics=["accuracy"], splits=1).power[0]


def test_a_condition_without_grades_is_left_out_of_the_trade_off_and_the_caption_says_so():
    rows = scores(3).with_columns(correct=pl.when(pl.col("condition") != "c2").then(pl.col("correct") / 2))
    figure, sentences = drawn(figures.trade_off, analyse(rows, "c0", splits=1).pooled)
    assert [text.get_text() for text in figure.legends[0].texts] == ["c1"] and "left out" in sentences[-1]
    figure, _ = drawn(figures.trade_off, analyse(rows.remove(condition="c1"), "c0", splits=1).pooled)
    assert "both grade and fidelity" in figure.axes[0].texts[0].get_text()


def test_arms_are_drawn_in_a_metric_that_the_baseline_lacks():
    rows = scores().with_columns(reasoning_language=pl.when(pl.col("condition") != "c0").then("language"))
    arms = Choice(rows, "reasoning_fidelity", baseline="c0").arms_table(range(40), ARMS)
    ax = drawn(curves.strengths, arms)[0].axes[-2]
    assert ax.get_ylabel() == "Reasoning fidelity (%)" and ax.lines[1].get_ydata().tolist() == [100, 100]


def test_of_many_conditions_the_figures_name_those_that_change_most():
    analysis = analyse(scores(15), "c0", splits=5)
    figure, sentences = drawn(figures.trade_off, analysis.pooled)
    assert [text.get_text() for text in figure.legends[0].texts] == [f"c{k}" for k in range(3, 15)]
    assert (
        sum(line.get_linestyle() == "None" for line in figure.axes[0].lines) == 14
        and "12 of 14" in sentences[-1]
    )
    figure, sentences = drawn(figures.languages, analysis.by_language)
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == ["German", "Thai"]
    assert "6 of 14" in sentences[-1]


@pytest.mark.parametrize(
    ("answered", "axis", "line"), [(40, "Accuracy (%)", [30, 35]), (11, "Change", [100 / 11, 10])]
)
def test_arms_are_drawn_as_changes_once_some_have_stopped_early(answered, axis, line):
    rows = scores().filter((pl.col("condition") != "c1") | (pl.col("id") < answered))
    arms = Choice(rows, baseline="c0").arms_table(range(40), ARMS)
    ax = drawn(curves.strengths, arms)[0].axes[0]
    assert ax.get_ylabel().startswith(axis)
    assert ax.lines[1].get_xydata() == pytest.approx(np.column_stack([[1, 2], line]))
    strongest = arms.row(2, named=True)
    ends = [
        line[1] + 100 * (strongest[f"accuracy_{end}"] - strongest["accuracy_delta"])
        for end in ("low", "high")
    ]
    assert ax.collections[0].get_segments()[1][:, 1] == pytest.approx(ends) and ends[0] < line[1] < ends[1]
    outcomes = [row[-1] for row in tables.arms(arms).rows()]
    assert outcomes == ["–", "stopped in a tie" if answered < 40 else "–", "–", "chosen"]
