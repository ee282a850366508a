"""The figures on the page about granite are those of the responses that ship."""

import re

import polars as pl
import pytest

from langspan import compare
from langspan.config import load_study
from langspan.project import RESOURCES, ROOT
from langspan.scoring import score_table
from langspan.storage import read_rows, read_stamp

FOLDER = RESOURCES / "examples" / "granite"
PAGE = (ROOT / "docs" / "real-data.md").read_text(encoding="utf-8").replace("−", "-")


def scored(rule, *patterns, folder=FOLDER):
    return score_table(
        read_rows(*(file for p in patterns for file in sorted(folder.glob(p)))), rule, workers=1
    )


def test_every_file_is_stamped_with_the_presets_model():
    model = load_study({"preset": "granite"}).models["granite"]
    stamps = [read_stamp(file)["made_by"]["models"] for file in FOLDER.glob("*.parquet")]
    assert stamps == [{model.path: model.revision}] * 13


@pytest.mark.parametrize("rule", ["paper", "robust"])
def test_the_table_of_changes_and_the_figure_beside_ibms(rule):
    edits = scored(rule, "grid-*", "controls-*")
    changes = pl.concat(
        [compare(edits, baseline="baseline"), compare(scored(rule, "conditions*"), baseline="native")]
    )
    rows = re.findall(r"(?m)^\| `(\S+)` \| (\S+ \(.*\)) \|$", PAGE)
    assert len(rows) == 5
    for condition, cells in rows:
        for metric, cell in zip(("accuracy", "fidelity", "joint"), cells.split(" | "), strict=True):
            change = changes.filter(condition=condition, metric=metric).row(0, named=True)
            delta = f"{100 * change['delta']:+.1f}"
            robust, paper = cell.split()
            if rule == "paper":
                assert paper == f"({delta})"
            else:
                assert robust == (f"**{delta}**" if change["shown"] else delta)
    accuracy = edits.filter(pl.col("language") != "de", condition="baseline")["correct"].mean()
    assert re.search(rf"{100 * accuracy:.1f} under\s`{rule}`", PAGE)


def test_the_figures_of_all_37_cells():
    grid = scored("robust", "grid-*", folder=FOLDER.with_name("granite-grid"))
    assert grid["condition"].n_unique() == 1 + 37
    changes = compare(grid, baseline="baseline")

    def figures(condition):
        return " / ".join(f"{100 * value:.1f}" for value in changes.filter(condition=condition)["value"])

    assert f"from {figures('baseline')} unedited" in PAGE
    rows = re.findall(r"(?m)^\| `(\S+)` \| (\S+ / .*) \|$", PAGE)
    assert len(rows) == 6
    for cell, stated in rows:
        assert stated.split(" | ") == [figures(f"{cell}-d{dose}") for dose in (0.5, 1, 1.5, 2)]

    shown = changes.filter("shown")
    assert shown["delta"].max() < 0
    assert f"{shown.filter(metric='joint').height} cells lose joint accuracy significantly" in PAGE
    best = changes.filter(metric="joint").sort("delta").row(-1, named=True)
    delta, low, high = (
        f"{100 * best[key]:+.1f}" for key in ("delta", "low_simultaneous", "high_simultaneous")
    )
    assert f"`{best['condition']}`, at {delta} ({low} to {high})" in PAGE

    drifted = grid.filter(pl.col("language") != "en", condition="mean_svd-projection-r10-d2")
    english = drifted.filter(response_language="en").height
    assert (
        f"{english} of the 160 German and Spanish replies are in English, and {drifted['faithful'].sum()}"
        in PAGE
    )
