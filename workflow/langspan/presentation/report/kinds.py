"""Each response beside the baseline's, and the kinds of such a pair that a reader can ask for.

One definition gives a filter, its count and its links. A pair's kinds are those of its change, those of its
response, and those of the baseline's under `BEFORE`. A kind that the input does not record is listed with a
question mark after it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from langspan.statistics.metrics import METRICS, Metric
from langspan.statistics.panel import answered

VIEW = ["group", "baseline", "condition", "language"]
BEFORE = "before:"
MIXED = {"reply": "mixed", "reasoning": "reasoning_mixed"}  # the kind for each part of a response


class Kind(NamedTuple):
    """`holds` is null where the input does not record it. Only a link leads to one that is not `offered`."""

    label: str
    holds: pl.Expr
    offered: bool = True


# Without a doubt or a switch, a score has nulls there. So has one that was stored before `looping` was.
_ANALYSED = pl.when(pl.col("looping").is_not_null())
_DOUBTFUL = _ANALYSED.then(pl.col("doubt").fill_null("") != "")
_SCORED_MIXED = _ANALYSED.then(pl.col("first_switch").is_not_null() & (pl.col("prose_share") > 0))
_MOVES = {  # metrics whose rise and fall have names of their own
    "accuracy": {"gained": "now correct", "lost": "now wrong"},
    "fidelity": {"returned": "back in the language", "left": "left the language"},
}
# Each value of these columns is a kind too, such as `answered:en`.
_CASES = ("answered", "thought", "thinking", "reasoning_switch", "reply_switch")


def of_responses(*, reasoning: bool) -> dict[str, Kind]:
    """The kinds of one response, in the order of the menu. Some are offered only if there is `reasoning`."""
    return {
        "drifted": Kind("drifted or unidentified", ~pl.col("faithful")),
        "mixed": Kind("mixed languages", pl.coalesce("reply_mixed", _SCORED_MIXED)),
        "reasoning_mixed": Kind("mixed languages in the reasoning", pl.col("reasoning_mixed"), reasoning),
        "looping": Kind("looping", pl.col("looping")),
        "doubtful": Kind("doubtful", _DOUBTFUL),
        "unclosed": Kind("reasoning never closed", pl.col("reasoning_closed").eq_missing(False), reasoning),
        "truncated": Kind("truncated", pl.col("truncated")),
        "response": Kind("all responses", pl.lit(True), offered=False),
    }


def moves(metric: Metric) -> dict[str, str]:
    """The kind of pair in which a metric rose, then that in which it fell, each with its label."""
    words = metric.words.removeprefix("the ")
    return _MOVES.get(words, {f"up:{metric.name}": f"{words} rose", f"down:{metric.name}": f"{words} fell"})


def of_changes(metrics: Sequence[Metric]) -> dict[str, Kind]:
    """The kinds of a pair that has each metric's value as `metric:<name>`, in the order of the menu."""
    kinds = {}
    for metric in metrics:
        now, then = pl.col(f"metric:{metric.name}"), pl.col(f"metric:{metric.name}_base")
        (up, rose), (down, fell) = moves(metric).items()
        kinds[up] = Kind(rose, now > then)
        if metric is METRICS["accuracy"] and METRICS["fidelity"] in metrics:
            drifting = pl.when(now.is_not_null()).then((now > then) & ~pl.col("faithful"))
            both = drifting & ~pl.col("faithful_base")
            kinds["by_drifting"] = Kind("turned right only by drifting", drifting)
            kinds["both_drifted"] = Kind("turned right, and both drifted", both, offered=False)
        kinds[down] = Kind(fell, now < then)
    kinds["either:doubtful"] = Kind("doubtful in either", pl.col("doubtful") | pl.col("doubtful_base"))
    return kinds


def _listed(kinds: Mapping[str, Kind], cases: Sequence[str] = ()) -> pl.Expr:
    """The names of those `kinds` that a row is of, and of its values in the columns `cases`."""
    names = [
        pl.when(kind.holds).then(pl.lit(name)).when(kind.holds.is_null()).then(pl.lit(f"{name}?"))
        for name, kind in kinds.items()
    ]
    values = [pl.concat_str(pl.lit(f"{column}:"), column) for column in cases]
    return pl.concat_list(*names, *values).list.drop_nulls()


def paired(scores: pl.DataFrame, own: Mapping[str, Kind], changes: Mapping[str, Kind]) -> pl.DataFrame:
    """A row per pair, with all its kinds as `profile`: of its responses' `own`, and of the `changes`.

    `row` and `row_base` are row numbers, and null for a side that lacks the problem. Samples pair up in the
    order of their seeds, and `sample` counts them. A side with fewer starts over, without its kinds.
    """
    rows = scores.with_row_index("row").filter(answered(scores)).sort("seed", maintain_order=True)
    problems = rows.group_by(*VIEW, "id", maintain_order=True).agg("row")
    is_baseline = pl.col("condition") == pl.col("baseline")
    others = problems.filter(~is_baseline)
    baselines = problems.filter(is_baseline).select("group", "language", "id", row_base="row")
    wanted = others.select("group", "baseline", "condition").unique().join(baselines, on="group")
    pairs = others.join(wanted, on=[*VIEW, "id"], how="full", coalesce=True)
    samples = pl.max_horizontal(pl.col("row", "row_base").list.len())
    pairs = pairs.with_columns(sample=pl.int_ranges(samples)).explode("sample")
    sides = rows.select("row", "faithful", "^metric:.*$", doubtful=_DOUBTFUL, kinds=_listed(own, _CASES))
    for side in ("", "_base"):
        row, sample = pl.col(f"row{side}").list, pl.col("sample")
        pairs = pairs.with_columns(row.get(sample % row.len()), (sample < row.len()).alias(f"first{side}"))
        pairs = pairs.join(sides.select(pl.all().name.suffix(side)), on=f"row{side}", how="left")
    of_change = pl.concat_list(pl.lit("all"), _listed(changes))
    profile = pl.concat_list(
        pl.when(pl.col("row").is_not_null()).then(of_change).otherwise([]),
        pl.when("first").then("kinds").otherwise([]),
        pl.when("first_base").then(pl.col("kinds_base").list.eval(BEFORE + pl.element())).otherwise([]),
    )
    return pairs.sort("row", "row_base", "sample", "condition", nulls_last=True).with_columns(profile=profile)
