"""Recording a verdict in the study's history, and saying in the verdict what the history shows."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from langspan.stages.methods.choice import Outcome
from langspan.statistics.metrics import METRICS
from langspan.statistics.verdict import amount
from langspan.study.history import (
    History,
    Look,
    Parts,
    kept_sides,
    look_of,
    read_history,
    record,
    write_history,
)

_QUOTED = 3  # earlier looks
_FEW_PASSAGES = 0.9  # for each problem; a few repeated questions barely change an interval


def with_history(
    found: Outcome, corpus: pl.DataFrame, results: Path, parts: Parts, held_out: float, seed: int
) -> Outcome:
    """Record the sides and the test. The confirmation gains `seen`, and its `caveat` says what was seen.

    `seen` counts the held-out problems that another test or a choice has used, or that share a passage with a
    choosing one. To call it again with the same verdict changes nothing.
    """
    row = found.confirmation.row(0, named=True)
    history = read_history(results) or History(held_out=held_out, seed=seed)
    ours = record(history, corpus, parts, look := look_of(row))
    write_history(history, results)
    tested = [ours[n] for n in parts["held_out"]] if look else []
    others = {n for problem in tested for n in problem.looks if history.looks[n] != look}
    passages = {ours[n].related_to for n in parts["choosing"]}
    looked = [problem for problem in tested if others.intersection(problem.looks)]
    chosen_on = [problem for problem in tested if not problem.held_out or problem.related_to in passages]
    said = [
        *_of_looks([history.looks[n] for n in sorted(others)], len(looked), len(tested)),
        *_of_choice(len(chosen_on), len(tested)),
        *_of_passages(len({problem.related_to or problem.id for problem in tested}), len(tested)),
        kept_sides(history, held_out, seed),
        row["caveat"],
    ]
    caveat = pl.lit(" ".join(filter(None, said)) or None, pl.String)
    seen = pl.lit(len({*looked, *chosen_on}), pl.Int64)
    return replace(found, confirmation=found.confirmation.with_columns(caveat=caveat, seen=seen))


def _of_looks(looks: list[Look], seen: int, problems: int) -> Iterator[str]:
    if looks:
        results = "; ".join(
            f"{look.condition} changed {METRICS[look.metric].words} by {amount(look.delta)}, p = {look.p:.2g}"
            for look in looks[-_QUOTED:]
        )
        yield (
            f"{seen:,} of these {problems:,} held-out problems were seen before, in {len(looks)} other "
            f"test{'s' * (len(looks) > 1)} ({'…; ' * (len(looks) > _QUOTED)}{results}). The p allows for one "
            "test only: report them all, or confirm on new problems."
        )


def _of_choice(seen: int, problems: int) -> Iterator[str]:
    if seen:
        yield (
            f"{seen:,} of these {problems:,} held-out problems were chosen on before, or share a passage "
            "with one that is, which may flatter the winner. Confirm on new problems."
        )


def _of_passages(passages: int, problems: int) -> Iterator[str]:
    if passages < _FEW_PASSAGES * problems:
        yield (
            f"These {problems:,} held-out problems share {passages:,} passage{'s' * (passages > 1)}. "
            "The test takes them as independent, so its interval may be too narrow."
        )
