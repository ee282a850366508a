"""The report of a comparison of conditions, and that of a study's methods, which adds its held-out test."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from langspan.presentation.analysis import Analysis, Grouped
from langspan.presentation.figures import comparison as drawers
from langspan.presentation.figures.groups import Drawing, endings, every_figure
from langspan.presentation.figures.scan import scan_drawing
from langspan.presentation.finding import confirmation_sentence
from langspan.presentation.report import exhibits, languages
from langspan.presentation.report import switches as switch_exhibits
from langspan.presentation.report.browser import Responses
from langspan.presentation.report.exhibits import DRAWN_GROUPS, Exhibit
from langspan.presentation.report.inputs import some_of, stored_models, study_condition, without_folders
from langspan.presentation.report.page import MAX_BYTES, write_page
from langspan.presentation.report.provenance import Provenance, models_fact, origin
from langspan.presentation.report.verdicts import facts_of, findings
from langspan.presentation.tables import comparison as builders
from langspan.presentation.tables.layout import Table
from langspan.presentation.views import distinct
from langspan.scoring.notes import notes
from langspan.statistics.comparison import group_name
from langspan.statistics.metrics import DEFAULT, METRICS
from langspan.statistics.switches import Switches
from langspan.storage import PathLike
from langspan.storage.export import csv_text
from langspan.words import counted


def _table(name: str, table: Table, note: str | None, groups: Sequence[str] = ()) -> Exhibit:
    """`groups` are the columns that name a row's group, by which it finds its responses."""
    title, caption = (builders.CAPTIONS | languages.CAPTIONS)[name]
    if groups:
        rows = table.data if table.shown is None else table.shown
        names = [group_name(labels) for labels in rows.select(groups).to_dicts()]
        table = replace(table, shown=rows.with_columns(group_name=pl.Series(names, dtype=pl.String)))
    return exhibits.of_table(name, title, caption, table, csv_text(table.data), note)


def _figures(grouped: Grouped, note: str | None) -> list[Exhibit]:
    """A comparison's figures, less that of all changes where accuracy against fidelity says as much."""
    changes, *_ = every_figure(grouped)
    _, *own = every_figure(Grouped(grouped.parts[:DRAWN_GROUPS]))
    usual = set(grouped.pooled["metric"]) == set(DEFAULT) and "delta_audited" not in grouped.pooled
    return [exhibits.drawn(one, note) for one in (own if usual and not grouped.columns else [changes, *own])]


def _page(
    grouped: Grouped,
    switches: Switches,
    group_label: str,
    note: str | None = None,
    start: str | None = None,
    more: Sequence[Exhibit] = (),
) -> tuple[dict[str, Any], Responses]:
    """What every comparison shows, of scores that each have their `group` and its `baseline`."""
    pooled, metrics = grouped.pooled, distinct(grouped.pooled, "metric")
    responses = Responses(switches.with_mixed_reasoning(), start, metrics=metrics, switches=switches)
    tested = {
        "changes": builders.changes(pooled),
        "gain_split": builders.gain_split(pooled),
        "by_language": builders.by_language(grouped.by_language),
        "power": builders.power(pooled),
        "selection": builders.selection(grouped.selection),
    }
    turned = languages.turned(responses, group_label)
    shown = [
        *more,
        *(_table(name, table, note, grouped.columns) for name, table in tested.items()),
        _table("turned", turned, note),
        _table("drift", languages.drift(responses, group_label), note),
        _table("thinking", languages.thinking(responses, group_label), note),
        *_figures(grouped, note),
        *switch_exhibits.shown(switches, group_label, note),
    ]
    undrawn = f"Only the first {DRAWN_GROUPS} groups have their own figures here; --figures writes them all."
    values = {
        "thinks": responses.rows["thought"].is_not_null().any(),
        "metrics": ", ".join(METRICS[name].label for name in metrics),
        "grouped": grouped,
        "findings": [findings(part, turned.data) for part in grouped.parts],
        "endings": endings(grouped),
        "group_label": group_label,
        "undrawn": undrawn if len(grouped.parts) > DRAWN_GROUPS else None,
        "judged": responses.rows["correct"].is_not_null().any(),
        "exhibits": {exhibit.anchor: exhibit for exhibit in shown},
        "note": note,
    }
    return values, responses


def write_comparison(
    path: PathLike,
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
    max_bytes: int = MAX_BYTES,
) -> None:
    """Write the page of `langspan compare --report`.

    `scores` are those that were analysed, with each `response`, and any `question`, `prompt` and `reasoning`.
    With groups they have their group's name as `group`, and `task` may have each group's.
    `sources` names the files that they came from, `corpora` those of their questions and gold answers, and
    `notices` say how they were read. `about` is a line on the model and the data, and `descriptions` has a
    line for any of the conditions. Where a study of langspan's stored the sources, the page itself names the
    model and explains the conditions. `labels` are short names for the paper's table. `switches` has the
    user's own languages, and any texts that are analysed already.
    """
    grouped = analysis if isinstance(analysis, Grouped) else Grouped([analysis])
    baselines = {part.name or "all": part.baseline for part in grouped.parts}
    tasks = {name: task if isinstance(task, str) else task[name] for name in (p.name for p in grouped.parts)}
    scores = scores if grouped.columns else scores.with_columns(group=pl.lit("all"))
    scores = scores.with_columns(baseline=pl.col("group").replace_strict(baselines))
    results = [exhibits.of_results(grouped.renamed(labels or {}))] if grouped.pooled.height else []
    switches = switches.of(scores) if switches else Switches(scores)
    values, responses = _page(grouped, switches, "Group", more=results)

    against = list(dict.fromkeys(baselines.values()))
    others = list(dict.fromkeys(name for part in grouped.parts for name in part.verdicts))
    compared = " and ".join(others) if 0 < len(others) <= 2 else counted(len(others), "condition")
    title = f"{compared} against {against[0] if len(against) == 1 else 'their baselines'}"
    facts = facts_of(scores, rule, tasks)
    facts |= {
        name: some_of(paths) for name, paths in (("Read from", sources), ("Problems", corpora)) if paths
    }
    models = stored_models(sources)
    if models:
        facts = {"Models" if len(models) > 1 else "Model": ", ".join(models), **facts}
    lines = {name: study_condition(name) if models else None for name in (*against, *others)}
    asked = f" to the problems of {some_of(corpora)}" if corpora else ""
    values |= {
        "about": about or (f"Responses of {' and '.join(models)}{asked}." if 0 < len(models) < 3 else None),
        "own_words": " ".join(filter(None, lines.values())),
        "descriptions": {name: line for name, line in {**lines, **(descriptions or {})}.items() if line},
        "scoring_notes": {
            name: notes(scores.filter(group=name or "all"), rule, own) for name, own in tasks.items()
        },
        "title": title + f", in {counted(len(grouped.parts), 'group')}" * bool(grouped.columns),
        "notices": (),
        "reading": [without_folders(notice, [*sources, *corpora]) for notice in notices],
        "facts": facts,
        "origin": None,
    }
    write_page(path, "comparison.html", values, responses, max_bytes)


def _in_order(analysis: Analysis, scores: pl.DataFrame, names: list[str]) -> tuple[Analysis, pl.DataFrame]:
    """Both with their conditions in this order. A study's own is that in which the arms break ties."""

    def ordered(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.sort(pl.col("condition").cast(pl.Enum(names)), maintain_order=True)

    verdicts = {name: analysis.verdicts[name] for name in names if name in analysis.verdicts}
    tables = ordered(analysis.pooled), ordered(analysis.by_language)
    return replace(analysis, pooled=tables[0], by_language=tables[1], verdicts=verdicts), ordered(scores)


def write_methods(
    path: PathLike,
    analysis: Analysis,
    scores: pl.DataFrame,
    *,
    arms: pl.DataFrame,
    confirmation: pl.DataFrame,
    provenance: Provenance,
    rule: str,
    task: str,
    study: str,
    descriptions: Mapping[str, str] | None = None,
    scans: Mapping[str, pl.DataFrame] | None = None,
    note: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> None:
    """Write the page of the target `methods`. Its verdict is `confirmation`'s, from the held-out test alone.

    `analysis` is of the choosing problems and the arms that answered them all. `scores` is as for
    `write_comparison`, but has every response, with `held_out` true for those to held-out problems.
    `descriptions` says what each arm does, and `scans` has the table of each whose block a scan chose.
    """
    tested = confirmation.row(0, named=True)
    part = pl.when("held_out").then(pl.lit("held out")).otherwise(pl.lit("choosing"))
    arms = arms.with_row_index("row").sort(pl.min("row").over("arm"), "strength", "row").drop("row")
    analysis, scores = _in_order(analysis, scores, arms["condition"].to_list())
    rows = scores.sort("held_out", maintain_order=True).with_columns(
        group=part, baseline=pl.lit(analysis.baseline)
    )
    shown = confirmation.drop_nulls("p").with_columns(group=pl.lit("held out"))
    own = [
        _table("confirmation", replace(builders.confirmation(confirmation), shown=shown), note),
        _table("arms", builders.arms(arms), note),
        exhibits.drawn(
            Drawing("strengths", *drawers.CAPTIONS["strengths"], partial(drawers.strengths, arms)), note
        ),
    ]
    scanned = [exhibits.drawn(scan_drawing(name, scan), note) for name, scan in (scans or {}).items()]
    own += scanned
    values, responses = _page(Grouped([analysis]), Switches(rows), "Problems", note, tested["condition"], own)
    choosing, held_out = (scores.filter(held_out=side)["id"].n_unique() for side in (False, True))
    facts = {"Models": models_fact(provenance), **facts_of(rows.with_columns(group=None), rule, {"": task})}
    facts["Sizes"] += f". {choosing:,} of the problems chose the winner, and {held_out:,} tested it"
    values |= {
        "title": study,
        "scoring_notes": {"": notes(scores, rule, task)},
        "notices": provenance.get("notices", ()),
        "facts": facts,
        "origin": origin(provenance),
        "tested": tested,
        "descriptions": descriptions or {},
        "scanned": [exhibit.anchor for exhibit in scanned],
        "finding": confirmation_sentence(confirmation),
    }
    write_page(path, "methods.html", values, responses, max_bytes)
