"""Recording a verdict in the study's history, and saying in the verdict what the history shows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.prompts import ASKING, INSTRUCTION
from langspan.methods.history import (
    History,
    Look,
    Parts,
    Showing,
    kept_sides,
    look_of,
    places_among,
    problems_of,
    read_history,
    record,
    record_showing,
    write_history,
)
from langspan.methods.outcome import Outcome
from langspan.presentation.verdict import amount
from langspan.stages.inputs import Inputs
from langspan.statistics.metrics import Metric, metrics_for
from langspan.storage.digests import digest
from langspan.study.settings import Shard

_QUOTED = 3  # earlier looks
_TARGETS = {"grid": "the grid", "conditions": "the prompt conditions", "methods": "a run with `held_out: 0`"}


def arm_names(shard: Shard, inputs: Inputs) -> Iterator[tuple[str, str]]:
    """Each arm's name, with what it is known by in any target: its model, its prompt and what it changes.

    The token limit, the sampling and the examples are left out: they make it no other method.
    """
    record = inputs.record(shard.model.name)
    usual = INSTRUCTION.format(name=shard.words[shard.languages[0]]["name"])
    for name, arm in shard.compared.items():
        condition, asks = str(arm.condition), arm.instruction
        kind, _, pivot = condition.partition("-")
        for asking, silent in ASKING.items():
            if asks == usual and kind in (silent, asking):
                condition, asks = f"{asking}-{pivot}", None
        adapter = shard.model_of(arm).adapter or record.get("adapter_revision")
        model = record["revision"], adapter, shard.model.thinking
        changes = arm.model_dump(
            exclude_defaults=True, exclude={"condition", "instruction", "cell", "adapter"}
        )
        yield name, digest(model, condition, asks, changes)


def note_shown(jobs: Iterable[Shard], inputs: Inputs) -> None:
    """Record the arms and problems of generation jobs that have been scored with no problem held out."""
    history = read_history(inputs.results) or History()
    before, problems = history.model_copy(deep=True), cache(lambda: problems_of(inputs.rows("eval")))
    for job in jobs:
        arms = (known_by for _, known_by in arm_names(job, inputs))
        record_showing(history, _TARGETS[job.family], arms, [problems()[n] for n in job.problems])
    if history != before:
        write_history(history, inputs.results)


def with_history(
    found: Outcome,
    corpus: pl.DataFrame,
    results: Path,
    parts: Parts,
    held_out: float,
    seed: int,
    jobs: Sequence[Mapping[str, Any]] = (),
) -> Outcome:
    """Record the sides and the test. The confirmation gains `seen`, and its `caveat` says what was seen.

    `seen` counts the held-out problems that another test or a choice has used, that share a passage with a
    choosing one, or on which another target had scored the winner, whose settings are among the `jobs`.
    To call it again with the same verdict changes nothing.
    """
    row = found.confirmation.row(0, named=True)
    history = read_history(results) or History()
    if not history.problems:
        history.held_out, history.seed = held_out, seed
    ours = record(history, corpus, parts, look := look_of(row))
    write_history(history, results)
    tested = [ours[n] for n in parts["held_out"]] if look else []
    others = {n for problem in tested for n in problem.looks if history.looks[n] != look}
    passages = {ours[n].related_to for n in parts["choosing"]}
    looked = [problem for problem in tested if others.intersection(problem.looks)]
    chosen_on = [problem for problem in tested if not problem.held_out or problem.related_to in passages]
    showings = _showings_before(look, history, jobs, Inputs(results)) if look else []
    places = {place for showing in showings for place in showing.problems}
    shown = [
        p for p, place in zip(tested, places_among(history.shown, tested), strict=True) if place in places
    ]
    before = [history.looks[n] for n in sorted(others)]
    targets = " and ".join(sorted({showing.target for showing in showings}))
    flatters = "which may flatter the winner. Confirm on new problems."
    uses = [
        (looked, _of_looks(before, metrics_for(found.confirmation))),
        (chosen_on, f"were chosen on before, or share a passage with one that is, {flatters}"),
        (shown, f"were seen before under this arm, in {targets}, {flatters}"),
    ]
    said = [f"{len(some):,} of these {len(tested):,} held-out problems {how}" for some, how in uses if some]
    said += filter(None, [kept_sides(history, held_out, seed), row["caveat"]])
    caveat = pl.lit(" ".join(said) or None, pl.String)
    seen = pl.lit(len({*looked, *chosen_on, *shown}), pl.Int64)
    return replace(found, confirmation=found.confirmation.with_columns(caveat=caveat, seen=seen))


def _showings_before(
    look: Look, history: History, jobs: Sequence[Mapping[str, Any]], inputs: Inputs
) -> list[Showing]:
    names = (pair for job in jobs for pair in arm_names(Shard(**job), inputs))
    winner, turn = {known_by for name, known_by in names if name == look.condition}, history.looks.index(look)
    return [own for own in history.showings if own.looks <= turn and winner.intersection(own.arms)]


def _of_looks(looks: list[Look], metrics: Mapping[str, Metric]) -> str:
    results = [
        f"{look.condition} changed {metrics[look.metric].words} by {amount(look.delta)}, p = {look.p:.2g}"
        for look in looks[-_QUOTED:]
    ]
    quoted = "; ".join(["…", *results] if len(looks) > _QUOTED else results)
    return (
        f"were seen before, in {len(looks)} other {'tests' if len(looks) > 1 else 'test'} ({quoted}). "
        "The p allows for one test only: report them all, or confirm on new problems."
    )
