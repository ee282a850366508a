"""Recording a verdict in the study's history, and saying in the verdict what the history shows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

import polars as pl

from langspan.data.prompts import ASKING, INSTRUCTION
from langspan.methods.history import History, Look, Placed, Sides, places_among, problems_of, read_history
from langspan.presentation.verdict import amount
from langspan.stages.inputs import Inputs
from langspan.statistics.metrics import Metric, metrics_for
from langspan.storage.digests import digest
from langspan.study.settings import Shard
from langspan.words import counted

Use = tuple[list[Placed], str]  # some held-out problems, and how they were used before
_FLATTERS = "which may flatter the winner. Confirm on new problems."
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
        covered = {"condition", "instruction", "cell", "adapter"}
        changes = arm.model_dump(exclude_defaults=True, exclude=covered)
        yield name, digest(model, condition, asks, changes)


def note_shown(jobs: Iterable[Shard], inputs: Inputs) -> None:
    """Record the arms and problems of generation jobs that have been scored with no problem held out."""
    history = read_history(inputs.results) or History()
    before, problems = history.model_copy(deep=True), cache(lambda: problems_of(inputs.rows("eval")))
    for job in jobs:
        arms = (known_by for _, known_by in arm_names(job, inputs))
        history.record_showing(_TARGETS[job.family], arms, [problems()[n] for n in job.problems])
    if history != before:
        history.write(inputs.results)


def with_history(
    tested: pl.DataFrame, jobs: Sequence[Shard], inputs: Inputs, sides: Sides, held_out: float, seed: int
) -> pl.DataFrame:
    """Record the sides and the test. Its row gains `seen`, and its `caveat` says what was seen.

    `seen` counts the held-out problems that another test or a choice has used, that share a passage with a
    choosing one, or on which another target had scored the winner, whose settings are among the `jobs`.
    To call it again with the same verdict changes nothing.
    """
    row, history = tested.row(0, named=True), read_history(inputs.results) or History()
    if not history.problems:
        history.held_out, history.seed = held_out, seed
    look = Look.of(row)
    ours = history.record(inputs.rows("eval"), sides, look)
    history.write(inputs.results)
    held, uses = [ours[n] for n in sides["held_out"]], []
    if look:
        passages = {ours[n].related_to for n in sides["choosing"]}
        chosen_on = [problem for problem in held if not problem.held_out or problem.related_to in passages]
        uses = [
            _tested_before(held, look, history, metrics_for(tested)),
            (chosen_on, f"were chosen on before, or share a passage with one that is, {_FLATTERS}"),
            _shown_before(held, look, history, jobs, inputs),
        ]
    said = [f"{len(some):,} of these {len(held):,} held-out problems {how}" for some, how in uses if some]
    said += filter(None, [history.kept_sides(held_out, seed), row["caveat"]])
    seen = len({problem for some, _ in uses for problem in some})
    return tested.with_columns(caveat=pl.lit(" ".join(said) or None, pl.String), seen=pl.lit(seen, pl.Int64))


def _tested_before(held: list[Placed], look: Look, history: History, metrics: Mapping[str, Metric]) -> Use:
    others = {n for problem in held for n in problem.looks if history.looks[n] != look}
    results = [
        f"{own.condition} changed {metrics[own.metric].words} by {amount(own.delta)}, p = {own.p:.2g}"
        for own in (history.looks[n] for n in sorted(others)[-_QUOTED:])
    ]
    quoted = "; ".join(["…", *results] if len(others) > _QUOTED else results)
    return [problem for problem in held if others.intersection(problem.looks)], (
        f"were seen before, in {counted(len(others), 'other test')} ({quoted}). "
        "The p allows for one test only: report them all, or confirm on new problems."
    )


def _shown_before(
    held: list[Placed], look: Look, history: History, jobs: Sequence[Shard], inputs: Inputs
) -> Use:
    winner = {known_by for job in jobs for name, known_by in arm_names(job, inputs) if name == look.condition}
    turn = history.looks.index(look)
    showings = [own for own in history.showings if own.looks <= turn and winner.intersection(own.arms)]
    shown = {place for showing in showings for place in showing.problems}
    targets = " and ".join(sorted({showing.target for showing in showings}))
    places = places_among(history.shown, held)
    seen = [problem for problem, place in zip(held, places, strict=True) if place in shown]
    return seen, f"were seen before under this arm, in {targets}, {_FLATTERS}"
