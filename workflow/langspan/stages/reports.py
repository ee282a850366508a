"""A study's pages of comparisons, and what any report needs: what ran, the texts, and the findings."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.prompts import problem_ids
from langspan.data.series import by_condition
from langspan.presentation.analysis import analyse_groups
from langspan.presentation.report.comparison import comparison_page
from langspan.presentation.report.page import Page
from langspan.presentation.report.provenance import Provenance
from langspan.stages.inputs import Inputs
from langspan.statistics.groups import Group
from langspan.statistics.metrics import DEFAULT, metrics_for, metrics_in
from langspan.storage import PathLike, versions
from langspan.storage.engines import engine_notes
from langspan.storage.provenance import Ran, distinct, kept_code
from langspan.storage.stamps import SCORING_LIBRARIES
from langspan.study.arms.arm import arm_request
from langspan.study.settings import Shard

_KEYS = ["run", "seed", "condition", "language", "id"]
_DESCRIBED = "Every arm is set against the baseline on all problems, with Holm's correction. None is chosen."


def provenance(
    made_by: Mapping[str, Any],
    config: Mapping[str, Any],
    labels: Mapping[str, str],
    inputs: Inputs,
    responses: Sequence[PathLike] = (),
) -> dict[str, Any]:
    """What produced a report, from the stamps of its inputs and of the `responses` that it compares."""
    seconds: Counter[str] = Counter()
    ran = made_by["ran"]
    stages = {entry["stage"] for entry in ran}
    for file in sorted((inputs.results / "logs").rglob("[!.]*.seconds.json")):
        if (timing := json.loads(file.read_bytes()))["rule"] in stages:
            seconds[timing["rule"]] += timing["seconds"]
    return {
        "config": config,
        "models": {label: inputs.record(name) for name, label in labels.items()},
        "versions": versions() | versions(SCORING_LIBRARIES),
        "seconds": dict(seconds),
        "stages": distinct({key: entry[key] for key in entry if key != "code"} for entry in ran),
        "notices": [*_notices(ran), *engine_notes(responses)],
    }


def _notices(ran: Sequence[Ran]) -> Iterator[str]:
    if old := [entry for entry in ran if (now := kept_code(entry["stage"])) and entry["code"] != now]:
        stages = ", ".join(dict.fromkeys(entry["stage"] for entry in old))
        commits = ", ".join(dict.fromkeys(entry["commit"] or "not recorded" for entry in old))
        yield (
            f"Old and new code made parts of this report. Results of {stages} were kept from earlier code "
            f"(commit {commits}); the rest are from {ran[-1]['commit'] or 'the installed version'}."
        )
    for stage in dict.fromkeys(entry["stage"] for entry in ran):
        if len(dtypes := sorted({e["dtype"] for e in ran if e["stage"] == stage} - {None, "unknown"})) > 1:
            yield f"Results of {stage} were made in {' and '.join(dtypes)}, which round differently."


def with_texts(
    scores: pl.DataFrame, responses: pl.DataFrame, told: Sequence[Mapping[str, Any]], inputs: Inputs
) -> pl.DataFrame:
    """Scores with each response's text, its problem's, and the prompt sent. `told` has the jobs' settings."""
    corpus, shards = inputs.rows("eval"), [Shard(**settings) for settings in told]
    position = {id_: n for n, id_ in enumerate(problem_ids(corpus))}
    prompts = inputs.prompts({code: row for shard in shards for code, row in shard.words.items()})
    arms = {
        (shard.run or shard.group, name, language): (arm, shard.examples)
        for shard in shards
        for name, arm in shard.compared.items()
        for language in shard.languages
    }
    texts: dict[str, int] = {}  # many arms share a prompt, so each text is kept once
    sent = []
    for run, _, name, language, id_ in scores.select(_KEYS).iter_rows():
        arm, examples = arms[run, name, language]
        request = arm_request(arm, prompts, language, position[id_], examples)
        system = f"[system] {request.system}\n\n" if request.system else ""
        sent.append(texts.setdefault(f"{system}{request.prompt}", len(texts)))
    written = responses.select(*_KEYS, "response")
    return (
        scores.with_columns(prompt=pl.Series(list(texts), dtype=pl.String).gather(sent))
        .join(written, on=_KEYS, nulls_equal=True, validate="1:1", maintain_order="left")
        .join(corpus.select("language", "id", "question"), on=["language", "id"], maintain_order="left")
    )


def write_report(pages: Mapping[PathLike, Page], notices: Sequence[str]) -> str:
    """Write each page with the `notices` of its provenance. Returns the findings, for the terminal."""
    for path, page in pages.items():
        (page if page.provenance else replace(page, notices=notices)).save(path)
    findings = [line for page in pages.values() for line in page.summary]
    return "".join(f"{line}\n" for line in [*findings, *notices])


def conditions_page(rows: pl.DataFrame, rule: str, truncation_gap: float) -> tuple[pl.DataFrame, list[Page]]:
    """The table and the one page of each run's prompt conditions against its native prompts."""
    compared = analyse_groups(_runs(rows), truncation_gap=truncation_gap)
    return compared.pooled, [comparison_page(compared, rule)]


def fidelity_pages(rows: pl.DataFrame, rule: str, truncation_gap: float) -> tuple[pl.DataFrame, list[Page]]:
    """For open prompts: the same with a page for the grid and for each run, which are corrected apart."""
    tables, pages = [], []
    for run in _runs(rows):
        compared, summary = analyse_groups([replace(run, labels={})], truncation_gap=truncation_gap), []
        for (metric,), tested in compared.pooled.group_by("metric", maintain_order=True):
            words, count = metrics_for(tested)[metric].words, f"{tested['shown'].sum()} of {len(tested) - 1}"
            summary.append(f"{run.name}: a change in {words} is significant for {count} conditions.")
        page = comparison_page(compared, rule)
        pages.append(replace(page, facts={"Run": run.name, **page.facts}, summary=summary))
        tables.append(compared.pooled.select(pl.lit(run.name).alias("group"), pl.all()))
    return pl.concat(tables), pages


def described_page(
    scores: pl.DataFrame, origin: Provenance, descriptions: Mapping[str, str]
) -> tuple[pl.DataFrame, Page]:
    """For `held_out: 0`: the table and page of every arm against its model's baseline, corrected together.

    `scores` come with their texts. Several models are each a `run`.
    """
    config = origin["config"]
    own, task = config["methods"], config["corpora"]["eval"]["task"]
    groups = [
        Group({"model": config["models"][run]["label"]} if run else {}, by_condition(rows), BASELINE, task)
        for (run,), rows in scores.group_by("run", maintain_order=True)
    ]
    metrics = [metric.name for metric in metrics_in(scores, [*DEFAULT, own["objective"]])]
    gap = config["statistics"]["truncation_gap"]
    compared = analyse_groups(groups, metrics=metrics, seeds=own["combine"], truncation_gap=gap)
    page = comparison_page(compared, own["rule"], note=config["note"] or None).of_study(origin)
    summary = [_DESCRIBED, *page.summary, *compared.cautions]
    return compared.pooled, replace(page, about=_DESCRIBED, descriptions=descriptions, summary=summary)


def _runs(rows: pl.DataFrame) -> list[Group]:
    """The groups of `grouped` rows."""
    runs = rows.group_by("group", "baseline", maintain_order=True)
    return [Group({"run": name}, own, baseline, own["task"][0]) for (name, baseline), own in runs]
