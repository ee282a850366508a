"""What a report needs beside its statistics: what ran, and the findings for the terminal."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from langspan.presentation.analysis import analyse_groups
from langspan.presentation.report.comparison import comparison_page
from langspan.presentation.report.page import Page
from langspan.stages.inputs import Inputs
from langspan.statistics.groups import Group
from langspan.statistics.metrics import metrics_for
from langspan.storage import PathLike, versions
from langspan.storage.engines import engine_notes
from langspan.storage.export import write_table
from langspan.storage.provenance import Ran, distinct, kept_code
from langspan.storage.stamps import SCORING_LIBRARIES


def provenance(
    made_by: Mapping[str, Any],
    config: Mapping[str, Any],
    labels: Mapping[str, str],
    inputs: Inputs,
    responses: Sequence[PathLike] = (),
) -> dict[str, Any]:
    """What produced a report, from the stamps of its inputs and of the `responses` that it compares."""
    seconds: Counter[str] = Counter()
    stages = {entry["stage"] for entry in made_by["ran"]}
    for file in sorted((inputs.results / "logs").rglob("*.seconds.json")):
        if (timing := json.loads(file.read_bytes()))["rule"] in stages:
            seconds[timing["rule"]] += timing["seconds"]
    return {
        "config": config,
        "models": {label: inputs.record(name) for name, label in labels.items()},
        "versions": versions() | versions(SCORING_LIBRARIES),
        "seconds": dict(seconds),
        "stages": distinct(
            {key: value for key, value in entry.items() if key != "code"} for entry in made_by["ran"]
        ),
        "notices": [*_notices(made_by["ran"]), *engine_notes(responses)],
    }


def _notices(ran: Sequence[Ran]) -> list[str]:
    notices = []
    if old := [entry for entry in ran if (now := kept_code(entry["stage"])) and entry["code"] != now]:
        stages = ", ".join(dict.fromkeys(entry["stage"] for entry in old))
        commits = ", ".join(dict.fromkeys(entry["commit"] or "not recorded" for entry in old))
        notices.append(
            f"Old and new code made parts of this report. Results of {stages} were kept from earlier code "
            f"(commit {commits}); the rest are from {ran[-1]['commit'] or 'the installed version'}."
        )
    for stage in dict.fromkeys(entry["stage"] for entry in ran):
        if len(dtypes := sorted({e["dtype"] for e in ran if e["stage"] == stage} - {None, "unknown"})) > 1:
            notices.append(
                f"Results of {stage} were made in {' and '.join(dtypes)}, which round differently."
            )
    return notices


def write_report(page: Page, path: PathLike) -> str:
    """Write a page. Returns its findings, which the terminal shows."""
    page.save(path)
    notices = page.provenance["notices"] if page.provenance else page.notices
    return "".join(f"{line}\n" for line in [*page.summary, *notices])


def _runs(rows: pl.DataFrame) -> list[Group]:
    """The groups of `grouped` rows."""
    runs = rows.group_by("group", "baseline", maintain_order=True)
    return [Group({"run": name}, own, baseline, own["task"][0]) for (name, baseline), own in runs]


def write_fidelity_reports(
    rows: pl.DataFrame,
    pages: Sequence[PathLike],
    table: PathLike,
    notices: Sequence[str],
    *,
    rule: str,
    truncation_gap: float,
) -> str:
    """For open prompts: a comparison page for each group of `grouped` rows. Returns the findings."""
    frames, lines = [], []
    for run, path in zip(_runs(rows), pages, strict=True):
        compared = analyse_groups([replace(run, labels={})], truncation_gap=truncation_gap)
        page = comparison_page(compared, rule)
        replace(page, facts={**page.facts, "Run": run.name}, notices=notices).save(path)
        frames.append(compared.pooled.select(pl.lit(run.name).alias("group"), pl.all()))
        for (metric,), tested in compared.pooled.group_by("metric", maintain_order=True):
            words, count = metrics_for(tested)[metric].words, f"{tested['shown'].sum()} of {len(tested) - 1}"
            lines.append(f"{run.name}: a change in {words} is significant for {count} conditions.")
    write_table(pl.concat(frames), table)
    return "".join(f"{line}\n" for line in [*lines, *notices])


def write_conditions_report(
    rows: pl.DataFrame,
    page: PathLike,
    table: PathLike,
    task: str,
    notices: Sequence[str],
    *,
    rule: str,
    truncation_gap: float,
) -> str:
    """Each run's prompt conditions against its native prompts, from `grouped` rows. Returns the findings."""
    compared = analyse_groups(_runs(rows.with_columns(task=pl.lit(task))), truncation_gap=truncation_gap)
    write_table(compared.pooled, table)
    return write_report(replace(comparison_page(compared, rule), notices=notices), page)
