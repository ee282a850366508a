"""The report of a comparison of conditions, and that of a study's methods, which adds its held-out test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from langspan.data.generation import BASELINE
from langspan.presentation.analysis import Analysis, Grouped, analyse
from langspan.presentation.figures import Drawing, curves
from langspan.presentation.figures.groups import endings, every_figure
from langspan.presentation.figures.scan import scan_drawing, scan_sentence
from langspan.presentation.finding import confirmation_sentence
from langspan.presentation.report import exhibits, languages
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import DRAWN_GROUPS, Exhibit
from langspan.presentation.report.inputs import some_of, stored_models, study_condition, without_folders
from langspan.presentation.report.page import Page
from langspan.presentation.report.provenance import Provenance, models_fact
from langspan.presentation.report.verdicts import facts_of, findings
from langspan.presentation.tables import comparison as builders
from langspan.presentation.tables import overview
from langspan.presentation.tables.layout import Table
from langspan.presentation.views import distinct
from langspan.scoring.notes import notes
from langspan.statistics.comparison import group_name
from langspan.statistics.metrics import DEFAULT, metrics_for, metrics_in
from langspan.statistics.side_by_side import turned
from langspan.statistics.switches import Switches
from langspan.words import counted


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


def _page(
    grouped: Grouped, switches: Switches, group_label: str, note: str | None, start: str | None = None
) -> Page:
    """What every comparison shows, of scores that each have their `group` and its `baseline`."""
    pooled, metrics = grouped.pooled, distinct(grouped.pooled, "metric")
    responses = Responses(switches.scores, start, metrics=metrics, switches=switches)
    tested = {
        "changes": builders.changes(pooled),
        "gain_split": builders.gain_split(pooled),
        "by_language": builders.by_language(grouped.by_language),
        "power": builders.power(pooled),
        "selection": builders.selection(grouped.selection),
    }
    turns = turned(responses.pairs)
    shown = [
        *(_table(name, table, note, grouped.columns) for name, table in tested.items()),
        languages.turned(turns, group_label, note),
        languages.drift(responses, group_label, note),
        languages.thinking(responses, group_label, note),
        *_figures(grouped, note),
        *languages.switches(switches, group_label, note),
    ]
    values = {
        "metrics": ", ".join(metrics_for(pooled)[name].label for name in metrics),
        "grouped": grouped,
        "findings": [findings(part, turns) for part in grouped.parts],
        "endings": endings(grouped),
        "group_label": group_label,
        "drawn_groups": DRAWN_GROUPS,
    }
    return Page("comparison.html", "", {}, shown, responses, values, note=note)


def _title(grouped: Grouped) -> str:
    against = list(dict.fromkeys(part.baseline for part in grouped.parts))
    others = list(dict.fromkeys(name for part in grouped.parts for name in part.verdicts))
    compared = " and ".join(others) if 0 < len(others) <= 2 else counted(len(others), "condition")
    title = f"{compared} against {against[0] if len(against) == 1 else 'their baselines'}"
    return f"{title}, in {counted(len(grouped.parts), 'group')}" if grouped.columns else title


def _with_paper_table(exhibit: Exhibit, grouped: Grouped) -> Exhibit:
    """The table by language also saves the same numbers as a paper sets them, with languages as columns."""
    if exhibit.anchor != "table-by_language" or grouped.pooled.is_empty():
        return exhibit
    texts = {"results.tex": overview.latex(grouped), "results.md": overview.markdown(grouped)}
    return replace(exhibit, for_paper={name: text.encode() for name, text in texts.items()})


def comparison_page(
    analysis: Analysis | Grouped,
    scores: pl.DataFrame,
    *,
    rule: str,
    task: str | Mapping[str, str],
    sources: Sequence[str] = (),
    corpora: Sequence[str] = (),
    notices: Sequence[str] = (),
    about: str | None = None,
    descriptions: Mapping[str, str] | None = None,
    labels: Mapping[str, str] | None = None,
    switches: Switches | None = None,
    note: str | None = None,
) -> Page:
    """The page of `langspan compare --report`.

    `scores` are those that were analysed, with each `response`, and any `question`, `prompt` and `reasoning`.
    With groups they have their group's name as `group`, and `task` may have each group's.
    `sources` names the files that they came from, `corpora` those of their questions and gold answers, and
    `notices` say how they were read. `about` is a line on the model and the data, and `descriptions` has a
    line for any of the conditions. Where a study of langspan's stored the sources, the page itself names the
    model and explains the conditions. `labels` are short names for the paper's table. `switches` has the
    user's own languages, and any texts that are analysed already. `note` is a study's own.
    """
    grouped = analysis if isinstance(analysis, Grouped) else Grouped([analysis])
    baselines = {part.name: part.baseline for part in grouped.parts}
    tasks = {name: task if isinstance(task, str) else task[name] for name in baselines}
    scores = scores if grouped.columns else scores.with_columns(group=pl.lit(""))
    scores = scores.with_columns(baseline=pl.col("group").replace_strict(baselines))
    page = _page(grouped, switches.of(scores) if switches else Switches(scores), "Group", note)

    models = stored_models(sources)
    named = {"Models" if len(models) > 1 else "Model": ", ".join(models)}
    facts = (
        named | facts_of(scores, rule, tasks) | {"Read from": some_of(sources), "Problems": some_of(corpora)}
    )
    conditions = dict.fromkeys([*baselines.values(), *distinct(grouped.pooled, "condition")])
    lines = {name: study_condition(name) if models else None for name in conditions}
    asked = f" to the problems of {some_of(corpora)}" if corpora else ""
    values = {
        "about": about or (f"Responses of {' and '.join(models)}{asked}." if 0 < len(models) < 3 else None),
        "own_words": " ".join(filter(None, lines.values())),
        "descriptions": {name: line for name, line in {**lines, **(descriptions or {})}.items() if line},
        "scoring_notes": {name: notes(scores.filter(group=name), rule, own) for name, own in tasks.items()},
        "reading": [without_folders(notice, [*sources, *corpora]) for notice in notices],
    }
    shown = [_with_paper_table(exhibit, grouped.renamed(labels or {})) for exhibit in page.exhibits]
    return replace(page, title=_title(grouped), facts=facts, exhibits=shown, values=page.values | values)


def _in_order(analysis: Analysis, names: Sequence[str]) -> Analysis:
    """With its conditions in this order. A study's own is that in which the arms break ties."""
    order = pl.col("condition").cast(pl.Enum(names))
    pooled, by_language = (
        rows.sort(order, maintain_order=True) for rows in (analysis.pooled, analysis.by_language)
    )
    verdicts = {name: analysis.verdicts[name] for name in names if name in analysis.verdicts}
    return replace(analysis, pooled=pooled, by_language=by_language, verdicts=verdicts)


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
    together = pl.col("stopped").all().over("arm"), pl.min("row").over("arm")
    arms = arms.with_row_index("row").sort(*together, "strength", "row").drop("row")
    names = arms["condition"].to_list()
    metrics = [metric.name for metric in metrics_in(compared, [*DEFAULT, tested["metric"]])]
    gap = config["statistics"]["truncation_gap"]
    analysis = _in_order(analyse(compared, BASELINE, truncation_gap=gap, metrics=metrics), names)
    choosing = pl.col("id").is_in(compared["id"].implode())
    rows = scores.sort(~choosing, pl.col("condition").cast(pl.Enum(names)), maintain_order=True).with_columns(
        group=pl.when(choosing).then(pl.lit("choosing")).otherwise(pl.lit("held out")),
        baseline=pl.lit(BASELINE),
    )
    page = _page(Grouped([analysis]), Switches(rows), "Problems", note, tested["condition"])

    held_out = confirmation.drop_nulls("p").with_columns(group=pl.lit("held out"))
    bounded = _with_intervals(arms, analysis.pooled)
    strengths = Drawing.of(curves.strengths, "Strength", bounded)
    scanned = [exhibits.drawn(scan_drawing(name, scan), note) for name, scan in scans.items()]
    shown = [
        _table("confirmation", replace(builders.confirmation(confirmation), shown=held_out), note),
        _table("arms", replace(builders.arms(arms), shown=bounded), note),
        exhibits.drawn(strengths, note),
    ]
    chose, tried = (rows.filter(side)["id"].n_unique() for side in (choosing, ~choosing))
    facts = models_fact(provenance) | facts_of(rows.with_columns(group=None), rule, {"": task})
    facts["Sizes"] += f". {chose:,} of the problems chose the winner, and {tried:,} tested it"
    values = {
        "scoring_notes": {"": notes(scores, rule, task)},
        "tested": tested,
        "descriptions": descriptions,
        "scanned": scanned,
    }
    summary = [
        confirmation_sentence(confirmation),
        *(f"{name}: {scan_sentence(scan)}" for name, scan in scans.items()),
    ]
    shown, values = [*shown, *page.exhibits], page.values | values
    return Page(
        "methods.html", config["study"], facts, shown, page.responses, values, provenance, note, {}, summary
    )
