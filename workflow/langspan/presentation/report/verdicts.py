"""The first screen of a comparison: what was compared, and each condition's verdict with its numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from langspan.presentation.analysis import Analysis
from langspan.presentation.report.provenance import languages_fact, scoring_facts
from langspan.presentation.verdict import doubted
from langspan.presentation.views import distinct
from langspan.presentation.wording import Row, percent
from langspan.statistics.groups import Group, together
from langspan.statistics.metrics import metric_of
from langspan.words import counted


class Finding(NamedTuple):
    """`values` reads `Accuracy 61.2% → 61.0%, …`. `change` is the row that its responses illustrate."""

    condition: str
    verdict: str
    values: str
    flagged: bool
    doubted: bool
    change: Row


def findings(analysis: Analysis) -> list[Finding]:
    """A finding for each condition but the baseline."""
    before = dict(analysis.pooled.filter(condition=analysis.baseline)["metric", "value"].rows())

    def moved(row: Row) -> str:
        shares = (before[row["metric"]], row["value"])
        written = " → ".join("none" if share is None else f"{percent(share, 1)}%" for share in shares)
        return f"{metric_of(row).words.removeprefix('the ')} {written}"

    found = []
    for name, verdict in analysis.verdicts.items():
        rows = analysis.pooled.filter(condition=name).to_dicts()
        values = ", ".join(map(moved, rows)).capitalize()
        if "delta_audited" in analysis.pooled:
            values += ", all before the audit"
        in_doubt = bool(doubted(rows))
        flagged = in_doubt or any("truncation" in (row["flagged_for"] or "") for row in rows)
        leading = max(rows, key=lambda row: (bool(row["shown"]), bool(row["delta"])))
        change = leading | {"group": analysis.name or None}
        found.append(Finding(name, verdict, values, flagged, in_doubt, change))
    return found


def facts_of(groups: Sequence[Group], rule: str) -> dict[str, str]:
    """What was compared."""
    scores, tasks = together(groups), {group.name: group.task for group in groups}
    sizes = scores.group_by("group", "language").agg(pl.col("id").n_unique())["id"].sort()
    problems = (
        counted(sizes[-1], "problem") if sizes[0] == sizes[-1] else f"{sizes[0]:,} to {sizes[-1]:,} problems"
    )
    samples = scores.group_by("group", "condition", "language", "id").len()["len"].sort()[-1]
    sampled = f", up to {samples} samples a problem" if samples > 1 else ""
    baselines = " or ".join(f"“{name}”" for name in distinct(scores, "baseline"))
    kinds = dict.fromkeys(tasks.values())
    named = (f"{name} ({task})" if len(kinds) > 1 else name for name, task in tasks.items())
    return {
        **({"Groups": f"{', '.join(named)}; each is set against its own baseline"} if any(tasks) else {}),
        "Conditions": f"{scores['condition'].n_unique():,}, of which the baseline is {baselines}",
        "Languages": languages_fact(distinct(scores, "language")),
        "Sizes": f"{problems} a language{sampled}; {counted(scores.height, 'response')} in all",
        **scoring_facts(kinds, rule),
    }
