"""What a report needs beside its statistics: what ran, and the findings for the terminal."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from langspan.presentation.analysis import analyse, analyse_groups
from langspan.presentation.report import Page, comparison_page
from langspan.stages.inputs import Inputs
from langspan.statistics.comparison import Group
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


def _findings(lines: Iterable[str], notices: Sequence[str]) -> str:
    """What the terminal shows of a report."""
    return "".join(f"{line}\n" for line in [*lines, *notices])


def write_report(page: Page, path: PathLike) -> str:
    """Write the page of a study, or of its methods. Returns the findings."""
    page.save(path)
    return _findings(page.summary, page.provenance["notices"] if page.provenance else ())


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
    for ((group, baseline), own), page in zip(
        rows.group_by("group", "baseline", maintain_order=True), pages, strict=True
    ):
        analysis = analyse(own, baseline, truncation_gap=truncation_gap)
        comparison_page(analysis, own, rule=rule, task=own["task"][0], sources=[group], notices=notices).save(
            page
        )
        frames.append(analysis.pooled.insert_column(0, pl.lit(group).alias("group")))
        for (metric,), tested in analysis.pooled.group_by("metric", maintain_order=True):
            words, count = metrics_for(tested)[metric].words, f"{tested['shown'].sum()} of {len(tested) - 1}"
            lines.append(f"{group}: a change in {words} is significant for {count} conditions.")
    write_table(pl.concat(frames), table)
    return _findings(lines, notices)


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
    runs = rows.group_by("group", "baseline", maintain_order=True)
    groups = [Group({"run": name}, own, baseline) for (name, baseline), own in runs]
    compared = analyse_groups(groups, truncation_gap=truncation_gap)
    comparison_page(compared, rows, rule=rule, task=task, notices=notices).save(page)
    write_table(compared.pooled, table)
    lines = [f"{run.name}, {name}: {said}" for run in compared.parts for name, said in run.verdicts.items()]
    return _findings(lines, notices)
