"""The paper's table, and the figure of all groups' changes."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest

from langspan.errors import InputError
from langspan.presentation.analysis import analyse_groups
from langspan.presentation.figures import comparison
from langspan.presentation.tables import overview
from langspan.statistics.groups import Group

CODES = ["bn", "de", "en", "es", "fr", "ja", "ru", "sw", "te", "th", "zh"]


def group(labels, languages, right, cut=()):
    """`right` has each condition's right answers of 20: one number, or one for each language."""
    rows = [
        (name, code, problem, problem < count, True, name in cut)
        for name, counts in right.items()
        for code, count in zip(languages, np.broadcast_to(counts, len(languages)).tolist(), strict=True)
        for problem in range(20)
    ]
    columns = ["condition", "language", "id", "correct", "faithful", "truncated"]
    return Group(labels, pl.DataFrame(rows, columns, orient="row"), next(iter(right)))


def analysed(*parts, metrics=("accuracy",)):
    return analyse_groups(parts, metrics=metrics, splits=1)


@pytest.fixture(scope="module")
def grouped():
    return analysed(
        group({"model": "big", "benchmark": "sums"}, ["de", "sw"], {"base": 4, "new": [20, 5]}),
        group({"model": "big", "benchmark": "quiz"}, ["tr"], {"base": 10, "new": 11}),
        group({"model": "a_b", "benchmark": "sums"}, ["de"], {"plain": 20, "new": 2}, cut=["new"]),
    )


def test_each_benchmark_is_a_block_with_its_own_languages(grouped):
    caption, heading, sums, _, quiz = overview.markdown(grouped).split("\n\n")
    sums, quiz = ([row[2:-2].split(" | ") for row in block.splitlines()] for block in (sums, quiz))
    assert (heading, sums[0][2:5]) == ("*sums: Accuracy (%)*", ["de", "sw", "Mean"])
    assert [row[:6] for row in sums[2:]] == [
        ["big", "base", "20.0", "20.0", "20.0", ""],
        ["", "new", "100.0↑", "25.0", "62.5↑", "+42.5"],
        ["a_b", "plain", "100.0", "–", "100.0", ""],
        ["", "new", "10.0↓†", "–", "10.0↓†", "−90.0"],
    ]
    assert quiz[0][:4] == ["Model", "Condition", "tr", "Mean"]
    assert "the languages of its row" in caption


def test_marks_and_names_reach_latex_and_markdown(grouped):
    latex, markdown = overview.latex(grouped), overview.markdown(grouped)
    assert r"a\_b & plain & 100.0 & -- &" in latex and latex.count(r"\begin{tabular}") == 1
    assert r"\textbf{10.0}\rlap{\textsuperscript{$\downarrow$\dag{}}}" in latex
    assert "|  | new | 100.0↑ | 25.0 | 62.5↑ | +42.5 |" in markdown and "† Truncation differs" in markdown


def test_the_figure_has_every_groups_change_and_files_have_names_of_their_own(grouped):
    (ax,) = comparison.changes(grouped)[0].axes
    assert [label.get_text() for label in ax.get_yticklabels()][::2] == [part.name for part in grouped.parts]
    shown, not_shown = [line.get_xydata() for line in ax.lines if line.get_marker() == "o"]
    assert np.allclose(shown, [[42.5, 1], [-90, 5]]) and np.allclose(not_shown, [[5, 3]])
    assert ax.texts[0].get_text() == "†"
    alike = grouped.renamed({"a_b": "../BIG"})
    assert comparison.endings(alike) == ["-big-sums.1", "-big-quiz", "-big-sums.3"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on the PATH")
def test_large_tables_fit_a_two_column_page_whole_and_legibly(tmp_path):
    name, pair = r"deepseek-ai/DeepSeek-R1-Distill-Qwen-7B $#\{", {"base": 4, "new": 20}
    tables = [
        analysed(group({"model": "R1"}, CODES, pair), metrics=["accuracy", "fidelity", "joint"]),
        analysed(group({"model": name}, [f"{code}-{n}" for code in CODES for n in range(3)], pair)),
        analysed(group({}, ["de"], {f"arm{n}": 4 for n in range(100)})),
    ]
    fragments = [overview.latex(table) for table in tables]
    assert [text.count(r"\textbf{100.0}") for text in fragments] == [2 * 12, 34, 0]
    assert ["continued" in text for text in fragments] == [False, True, True]
    assert re.findall(r"arm(\d+)", fragments[2]) == [str(n) for n in range(100)]
    # The text block of ACL's style. Each table logs its width before it shrinks.
    preamble = (
        r"\documentclass[11pt,twocolumn]{article}\usepackage{booktabs,graphicx}"
        r"\usepackage[a4paper,margin=2.5cm]{geometry}\let\shrunk\resizebox"
        r"\renewcommand\resizebox[3]{\sbox0{#3}\typeout{FIT \the\wd0 \the\linewidth}\shrunk{#1}{#2}{#3}}"
    )
    body = "\n".join(f"Some text.\n{text}" for text in fragments)
    (tmp_path / "a.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-2000:]
    assert re.findall(r"Overfull \\[hv]box.*|Float too large.*", run.stdout) == []
    widths = re.findall(r"FIT ([\d.]+)pt ?([\d.]+)pt", run.stdout)
    assert len(widths) > 3 and all(float(room) / float(width) > 0.8 for width, room in widths), widths


@pytest.mark.parametrize("column", ["delta", "splits", "delta_audited"])
def test_a_group_column_cannot_share_its_name_with_a_column_of_any_table(column):
    with pytest.raises(InputError, match=f"`{column}`"):
        analysed(group({column: "x"}, ["de"], {"plain": 10, "new": 12}))
