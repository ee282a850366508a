"""The report of a comparison of conditions, and that of a study's methods, which adds its held-out test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from langspan.data.generation import BASELINE
from langspan.presentation.analysis import Analysis, Grouped, analyse
from langspan.presentation.figures import Drawing, curves
from langspan.presentation.figures.comparison import endings, every_figure
from langspan.presentation.figures.scan import scan, scan_sentence
from langspan.presentation.finding import confirmation_sentence
from langspan.presentation.report import exhibits, languages
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import DRAWN_GROUPS, Exhibit
from langspan.presentation.report.page import Page
from langspan.presentation.report.provenance import Provenance, languages_fact, scoring_facts
from langspan.presentation.tables import comparison as builders
from langspan.presentation.tables import overview
from langspan.presentation.tables.layout import Table
from langspan.presentation.verdict import doubted, verdicts
from langspan.presentation.views import distinct
from langspan.presentation.wording import Row, percent
from langspan.scoring.notes import notes
from langspan.statistics.groups import Group, group_name, together
from langspan.statistics.metrics import DEFAULT, metric_of, metrics_for, metrics_in
from langspan.statistics.switches import Switches, seldom_collecting
from langspan.words import counted


class Finding(NamedTuple):
    """`values` reads `Accuracy 61.2% → 61.0%, …`. `change` is the row that its responses illustrate."""

    condition: str
    verdict: str
    values: str
    flagged: bool
    doubted: bool
    change: Row


def _findings(analysis: Analysis) -> list[Finding]:
    """For the first screen: the verdict on each condition but the baseline, with its numbers."""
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


def _facts_of(groups: Sequence[Group], rule: str) -> dict[str, str]:
    """What was compared."""
    scores, tasks = together(groups), {group.name: group.task for group in groups}
    sizes = scores.group_by("group", "language").agg(pl.col("id").n_unique())["id"].sort()
    least, most = sizes[0], sizes[-1]
    problems = counted(most, "problem") if least == most else f"{least:,} to {most:,} problems"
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


def _table(name: str, table: Table, note: str | None, groups: Sequence[str] = ()) -> Exhibit:
    """`groups` are the columns that name a row's group, by which it finds its responses."""
    title, caption = builders.CAPTIONS[name]
    if groups:
        rows = table.data if table.shown is None else table.shown
        names = [group_name(labels) for labels in rows.select(groups).to_dicts()]
        table = replace(table, shown=rows.with_columns(group_name=pl.Series(names, dtype=pl.String)))
    return exhibits.of_table(name, title, caption, table, note)


def _figures(grouped: Grouped, note: str | None) -> list[Exhibit]:
    """A comparison's figures, less that of all changes where accuracy against fidelity says as much."""
    changes, *_ = every_figure(grouped)
    _, *own = every_figure(Grouped(grouped.parts[:DRAWN_GROUPS]))
    usual = set(grouped.pooled["metric"]) == set(DEFAULT) and "delta_audited" not in grouped.pooled
    return [exhibits.drawn(one, note) for one in (own if usual and not grouped.columns else [changes, *own])]


def _title(grouped: Grouped) -> str:
    against = list(dict.fromkeys(part.baseline for part in grouped.parts))
    others = list(dict.fromkeys(name for part in grouped.parts for name in part.verdicts))
    compared = " and ".join(others) if 0 < len(others) <= 2 else counted(len(others), "condition")
    title = f"{compared} against {against[0] if len(against) == 1 else 'their baselines'}"
    return f"{title}, in {counted(len(grouped.parts), 'group')}" if grouped.columns else title


@seldom_collecting()
def comparison_page(
    grouped: Grouped,
    rule: str,
    *,
    switches: Switches | None = None,
    labels: Mapping[str, str] | None = None,
    note: str | None = None,
    group_label: str = "Group",
) -> Page:
    """The page of a comparison, whose scores have each `response`, and any `question` and `prompt`.

    `switches` has the responses to show, if they are others or need the user's own languages. `labels` are
    short names for the table that is saved as a paper sets it. `note` is a study's own.
    """
    pooled, parts, metrics = grouped.pooled, grouped.parts, distinct(grouped.pooled, "metric")
    responses = Responses(switches or Switches(together(parts)), metrics, group_label)
    tested = {
        "changes": builders.changes(pooled),
        "gain_split": builders.gain_split(pooled),
        "by_language": builders.by_language(grouped.by_language),
        "power": builders.power(pooled),
        "selection": builders.selection(grouped.selection),
    }
    tables = {name: _table(name, table, note, grouped.columns) for name, table in tested.items()}
    if pooled.height:
        short = grouped.renamed(labels or {})
        texts = {"results.tex": overview.latex(short), "results.md": overview.markdown(short)}
        files = {name: text.encode() for name, text in texts.items()}
        tables["by_language"] = replace(tables["by_language"], for_paper=files)
    shown = [
        *tables.values(),
        languages.turned(responses, note),
        languages.drift(responses, note),
        languages.thinking(responses, note),
        *_figures(grouped, note),
        *languages.switches(responses, note),
    ]
    values = {
        "metrics": ", ".join(metrics_for(pooled)[name].label for name in metrics),
        "conditions": [*(part.baseline for part in parts), *distinct(pooled, "condition")],
        "grouped": grouped,
        "findings": [_findings(part) for part in parts],
        "scoring_notes": {part.name: notes(part.scores, rule, part.task) for part in parts},
        "endings": endings(grouped),
        "drawn_groups": DRAWN_GROUPS,
    }
    summary = [f"{name}: {verdict}" for name, verdict in grouped.verdicts.items()]
    facts, title = _facts_of(parts, rule), _title(grouped)
    return Page("comparison.html", title, facts, shown, responses, values, note=note, summary=summary)


def _in_order(analysis: Analysis, names: Sequence[str]) -> Analysis:
    """With its conditions in this order. A study's own is that in which the arms break ties."""
    order = pl.col("condition").cast(pl.Enum(names))
    pooled = analysis.pooled.sort(order, maintain_order=True)
    by_language = analysis.by_language.sort(order, maintain_order=True)
    return replace(analysis, pooled=pooled, by_language=by_language, verdicts=verdicts(pooled))


def _with_intervals(arms: pl.DataFrame, pooled: pl.DataFrame) -> pl.DataFrame:
    """The arms with the intervals behind the page's verdicts. Those that stopped early have neither."""
    for (metric,), rows in pooled.group_by("metric"):
        ends = {f"{metric}_{end}": f"{end}_simultaneous" for end in ("low", "high")}
        arms = arms.update(rows.select("condition", **ends), on="condition", include_nulls=True)
    return arms.with_columns(pl.when(~pl.col("stopped")).then(pl.col("^.*_(low|high)$")))


def methods_page(
    compared: pl.DataFrame,
    scores: pl.DataFrame,
    arms: pl.DataFrame,
    confirmation: pl.DataFrame,
    provenance: Provenance,
    descriptions: Mapping[str, str],
    scans: Mapping[str, pl.DataFrame],
) -> Page:
    """The page of the target `methods`. Its verdict is `confirmation`'s, from the held-out test alone.

    `compared` are the scores of the choosing problems and the arms that answered them all. `scores` has every
    response, with its text. `descriptions` says what each arm does, and `scans` has the table of each whose
    block a scan chose.
    """
    config, tested = provenance["config"], confirmation.row(0, named=True)
    rule, task, note = config["methods"]["rule"], config["corpora"]["eval"]["task"], config["note"] or None
    # Arms that stopped early come last, so that the others have one order, and one colour, in every figure.
    by_arm = pl.col("stopped").all().over("arm"), pl.min("row").over("arm")
    arms = arms.with_row_index("row").sort(*by_arm, "strength", "row").drop("row")
    names = arms["condition"].to_list()
    metrics = [metric.name for metric in metrics_in(compared, [*DEFAULT, tested["metric"]])]
    gap = config["statistics"]["truncation_gap"]
    analysis = _in_order(analyse(compared, BASELINE, truncation_gap=gap, metrics=metrics), names)
    choosing = pl.col("id").is_in(compared["id"].implode())
    rows = scores.sort(~choosing, pl.col("condition").cast(pl.Enum(names)), maintain_order=True).with_columns(
        group=pl.when(choosing).then(pl.lit("choosing")).otherwise(pl.lit("held out")),
        baseline=pl.lit(BASELINE),
    )
    grouped = Grouped([replace(analysis, scores=scores, task=task)])
    page = comparison_page(grouped, rule, switches=Switches(rows), note=note, group_label="Problems")

    held_out = confirmation.drop_nulls("p").with_columns(group=pl.lit("held out"))
    bounded = _with_intervals(arms, analysis.pooled)
    strengths = Drawing(curves.strengths, "Strength", bounded)
    maps = [Drawing(scan, "Where to steer", rows, group=arm, ending=f"-{arm}") for arm, rows in scans.items()]
    scanned = [exhibits.drawn(drawing, note) for drawing in maps]
    shown = [
        _table("confirmation", replace(builders.confirmation(confirmation), shown=held_out), note),
        _table("arms", replace(builders.arms(arms), shown=bounded), note),
        exhibits.drawn(strengths, note),
        *(replace(exhibit, for_paper={}) for exhibit in page.exhibits),  # which would flatter the best arms
    ]
    chose, tried = (rows.filter(side)["id"].n_unique() for side in (choosing, ~choosing))
    sizes = f"{page.facts['Sizes']}. {chose:,} of the problems chose the winner, and {tried:,} tested it"
    found = [f"{name}: {scan_sentence(rows)}" for name, rows in scans.items()]
    return replace(
        page,
        template="methods.html",
        facts={**page.facts, "Sizes": sizes},
        exhibits=shown,
        values={**page.values, "tested": tested, "scanned": scanned},
        summary=[confirmation_sentence(confirmation), *found],
        descriptions=descriptions,
        start=tested["condition"],
    ).of_study(provenance)
