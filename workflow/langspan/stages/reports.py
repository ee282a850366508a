"""What a report needs beside its statistics: the texts behind the scores, what ran, and the findings."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import polars as pl

from langspan.data.prompts import Prompts
from langspan.presentation import Context, claims
from langspan.presentation.analysis import analyse, analyse_groups
from langspan.presentation.report import write_comparison
from langspan.stages.inputs import Inputs
from langspan.statistics.comparison import Group
from langspan.storage import PathLike, versions
from langspan.storage.engines import engine_notes
from langspan.storage.export import write_table
from langspan.storage.provenance import Ran, distinct
from langspan.storage.stamps import SCORING_LIBRARIES
from langspan.study.settings import ShardSettings

KEYS = ["run", "seed", "condition", "language", "id"]


def with_texts(
    scores: pl.DataFrame, responses: pl.DataFrame, told: Sequence[Mapping[str, Any]], inputs: Inputs
) -> pl.DataFrame:
    """Scores with each response's text, its problem's, and the prompt sent. `told` has the jobs' settings."""
    corpus, shards = inputs.rows("eval"), [ShardSettings(**settings) for settings in told]
    ids = corpus["id"].unique(maintain_order=True)
    words = {code: row for settings in shards for code, row in settings.words.items()}
    prompts, shown = Prompts.of(corpus, inputs.rows("examples"), words), set()
    for s in shards:
        for (name, arm), condition, language in product(s.arms.items(), s.conditions, s.languages):
            form = (arm.condition or condition, s.examples, arm.system, arm.instruction)
            shown.add((s.run, s.seed, condition if s.run else name, language, *form))
    own = ["form", "examples", "system", "instruction"]
    texts_or_none = dict.fromkeys(("run", "system", "instruction"), pl.String)
    forms = pl.DataFrame(list(shown), [*KEYS[:-1], *own], orient="row", schema_overrides=texts_or_none)
    rows = scores.join(forms, on=KEYS[:-1], nulls_equal=True, maintain_order="left")
    # Many arms share a prompt, so each text is built once.
    alike, position = ["language", "id", *own], {id_: i for i, id_ in enumerate(ids)}
    sent = rows.select(alike).unique()
    texts = [
        (f"[system] {system}\n\n" if system else "")
        + prompts.prompt(form, language, position[id_], examples, asks)
        for language, id_, form, examples, system, asks in sent.iter_rows()
    ]
    return (
        rows.join(
            sent.with_columns(prompt=pl.Series(texts)), on=alike, nulls_equal=True, maintain_order="left"
        )
        .drop(own)
        .join(
            responses.select(*KEYS, "response"),
            on=KEYS,
            nulls_equal=True,
            validate="1:1",
            maintain_order="left",
        )
        .join(corpus.select("language", "id", "question"), on=["language", "id"], maintain_order="left")
    )


def provenance(
    made_by: Mapping[str, Any],
    config: Mapping[str, Any],
    labels: Mapping[str, str],
    inputs: Inputs,
    code: Callable[[str], str | None],
    responses: Sequence[PathLike] = (),
) -> dict[str, Any]:
    """What produced a report, from the stamps of its inputs and of the `responses` that it compares.

    `code` digests the code of a stage as it is now, if the stage's results are kept across upgrades.
    """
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
        "notices": [*_notices(made_by["ran"], code), *engine_notes(responses)],
    }


def _notices(ran: Sequence[Ran], code: Callable[[str], str | None]) -> list[str]:
    notices = []
    if old := [entry for entry in ran if (now := code(entry["stage"])) and entry["code"] != now]:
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


def findings(frames: Mapping[str, pl.DataFrame], context: Context, origin: Mapping[str, Any]) -> str:
    """A line for each of the paper's claims, for the terminal."""
    return "".join(f"{line}\n" for line in [*claims.summary(frames, context), *origin["notices"]])


def write_fidelity_reports(
    rows: pl.DataFrame,
    pages: Sequence[PathLike],
    table: PathLike,
    notices: Sequence[str],
    *,
    rule: str,
    truncation_gap: float,
) -> str:
    """For the task `none`: a comparison page for each group of `grouped` rows. Returns the findings."""
    frames, lines = [], []
    for ((group, baseline), own), page in zip(
        rows.group_by("group", "baseline", maintain_order=True), pages, strict=True
    ):
        analysis = analyse(own, baseline, truncation_gap=truncation_gap)
        write_comparison(page, analysis, own, rule=rule, task="none", sources=[group], notices=notices)
        frames.append(analysis.pooled.insert_column(0, pl.lit(group).alias("group")))
        shown, tried = frames[-1]["shown"].sum(), len(analysis.verdicts)
        lines.append(f"{group}: a change in fidelity is shown for {shown} of {tried} conditions.")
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
    runs = rows.group_by("group", "baseline", maintain_order=True)
    groups = [Group({"run": name}, own, baseline) for (name, baseline), own in runs]
    compared = analyse_groups(groups, truncation_gap=truncation_gap)
    write_comparison(page, compared, rows, rule=rule, task=task, notices=notices)
    write_table(compared.pooled, table)
    lines = [f"{run.name}, {name}: {said}" for run in compared.parts for name, said in run.verdicts.items()]
    return "".join(f"{line}\n" for line in [*lines, *notices])
