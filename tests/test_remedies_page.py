"""The figures on the page about the remedies are those of the responses that ship."""

from functools import cache

import polars as pl
import pytest

from langspan import compare
from langspan.methods.choice import Choice
from langspan.project import RESOURCES, ROOT
from langspan.scoring import score_table
from langspan.storage import read_rows
from langspan.words import listed

PAGE = (ROOT / "docs" / "remedies.md").read_text(encoding="utf-8").replace("−", "-")
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
FOLDERS = {"MGSM": RESOURCES / "examples" / "remedies", "XQuAD": RESOURCES / "examples" / "remedies-xquad"}
TASKS = {"MGSM": "number", "XQuAD": "text"}


@cache
def scored(corpus):
    """All scores, and the ids of the held-out problems."""
    responses = read_rows(*sorted(FOLDERS[corpus].glob("round0-*")))
    held_out = read_rows(FOLDERS[corpus] / "held_out.parquet").select("id", "^cluster$").unique()
    scores = score_table(responses, "robust", task=TASKS[corpus], workers=1)
    return scores.join(held_out, on="id", how="left", maintain_order="left"), held_out["id"].to_list()


def held_out_scores(corpus):
    scores, held_out = scored(corpus)
    return scores.filter(pl.col("id").is_in(held_out))


def table_rows(scores):
    for change in compare(scores, baseline="instruction_native").filter(metric="joint").iter_rows(named=True):
        rows = scores.filter(condition=change["condition"])
        *shares, cut = (f"{100 * rows[x].mean():.1f}" for x in ("correct", "faithful", "joint", "truncated"))
        against = ""
        if change["condition"] != "instruction_native":
            delta, low, high = (100 * change[x] for x in ("delta", "low_simultaneous", "high_simultaneous"))
            spread = f"p = {change['p']:.2f}" if "cluster" in scores else f"{low:+.1f} to {high:+.1f}"
            against = f"{delta:+.1f} ({spread})"
        against = f"**{against}**" if change["shown"] else against
        tokens = f"{(rows['reasoning_tokens'] + rows['reply_tokens']).mean():.0f}"
        yield f"| `{change['condition']}` | {' | '.join([*shares, against, cut, tokens])} |"


@pytest.mark.parametrize("corpus", FOLDERS)
def test_the_table(corpus):
    lines = {line for line in SECTIONS[corpus].splitlines() if line.startswith("| `")}
    assert lines == set(table_rows(held_out_scores(corpus)))


@pytest.mark.parametrize("corpus", FOLDERS)
def test_the_winner_and_its_held_out_gain(corpus):
    scores, held_out = scored(corpus)
    names = scores["condition"].unique(maintain_order=True)
    described = [(name, name, None) for name in names if name != "baseline"]
    arms, tested, _ = Choice(scores).outcome(set(scores["id"]) - set(held_out), held_out, described)
    best, tied = arms.filter("winner")["condition"].item(), arms.filter("tied")["condition"]
    assert not len(tied) or f"tied with {listed(f'`{name}`' for name in tied)}" in SECTIONS[corpus]
    delta, low, high = (100 * x for x in tested.select("delta", "low", "high").row(0))
    assert tested["confirmed"].item() and f"winner is `{best}`" in SECTIONS[corpus]
    assert f"{delta:+.1f} points (95% interval {low:+.1f} to {high:+.1f})" in SECTIONS[corpus]


def test_which_remedies_beat_the_english_instruction():
    changes = compare(held_out_scores("MGSM"), baseline="instruction_english").filter(metric="joint")
    better = changes.filter("shown", pl.col("delta") > 0)["condition"]
    assert set(better) == {"prefix", "translate_response", "translate_both"}


@pytest.mark.parametrize(
    ("corpus", "arm", "place"),
    [
        ("MGSM", "vector_mean_difference", (20, 2)),
        ("MGSM", "vector_probe", (20, 1)),
        ("XQuAD", "vector_mean_difference", (15, 0.5)),
        ("XQuAD", "vector_probe", (20, 0.5)),
    ],
)
def test_what_the_scans_chose(corpus, arm, place):
    scan = pl.read_csv(FOLDERS[corpus] / f"scan-{arm}.csv")
    assert scan.filter("chosen").select("block", "strength").rows() == [place]
