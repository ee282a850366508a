"""`blocks: scan`: finding a block and a strength to steer at, for under a fifth of the cost of trying all.

Neighbouring blocks steer alike. So every third block is tried at every strength on a few problems, then the
neighbours of the best, and then fewer and fewer of these on more and more problems.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.prompts import problem_ids
from langspan.methods.choice import Choice
from langspan.scoring.grades import is_graded
from langspan.stages.arms import arm_edits
from langspan.stages.inputs import Work
from langspan.stages.responses import Responder, connection
from langspan.stages.scores import how_to_read, scored
from langspan.statistics.panel import TIE
from langspan.storage.provenance import Ran
from langspan.study.experiment import Experiment
from langspan.study.schema import Study
from langspan.study.settings import ArmSettings, Frozen, Shard

SHARE = 5  # a scan takes under one in so many of the full grid's generations
FIRST_ROUND = 0.4  # of that
REFINED = 6  # one in so many of the first round's places has its neighbours tried


class Place(NamedTuple):
    block: int
    strength: float


class Tried(NamedTuple):
    """A place's gains on the first `problems`. The first of `gains` decides; the others break ties.

    It is `tied` if it was dropped with the same deciding gain as a place that was kept.
    """

    place: Place
    problems: int
    gains: tuple[float, ...]
    tied: bool = False


Measure = Callable[[Sequence[Place], int], Sequence[tuple[float, ...]]]  # gains on the first so many problems


def scan_budget(blocks: int, strengths: int, problems: int) -> int:
    """The most generations that a scan takes in each language."""
    return math.ceil(blocks * strengths * problems / SHARE) - 1


def first_round(blocks: int, strengths: Sequence[float], problems: int) -> tuple[Sequence[Place], int]:
    """The (block, strength) pairs that a scan starts with, and on how many problems.

    Every block is among them, or next to one that is.
    """
    places = tuple(Place(min(k, blocks - 1), own) for k in range(1, blocks + 1, 3) for own in strengths)
    return places, max(1, int(FIRST_ROUND * scan_budget(blocks, len(strengths), problems) / len(places)))


def scan(blocks: int, strengths: Sequence[float], problems: int, measure: Measure) -> list[Tried]:
    """Every place that was tried, on as many problems as it came to. The chosen one is first."""
    left, tried = scan_budget(blocks, len(strengths), problems), dict[Place, Tried]()

    def best_first(one: Tried) -> tuple[float, ...]:
        """Sort by gain. Ties go to the weaker edit, then to the later block: both change less."""
        gains = -np.round(np.divide(one.gains, 1000 * TIE))
        return (-one.problems, *gains, abs(one.place.strength), -one.place.block)

    def attempt(places: Sequence[Place], count: int) -> list[Place]:
        nonlocal left
        left -= sum(count - (tried[place].problems if place in tried else 0) for place in places)
        for place, gains in zip(places, measure(places, count) if places else (), strict=True):
            tried[place] = Tried(place, count, gains)
        return [one.place for one in sorted(tried.values(), key=best_first) if one.problems == count]

    def best(ranked: Sequence[Place], keep: int) -> Sequence[Place]:
        for place in ranked[keep:]:
            tied = abs(tried[place].gains[0] - tried[ranked[keep - 1]].gains[0]) <= TIE
            tried[place] = tried[place]._replace(tied=tied)
        return ranked[:keep]

    places, count = first_round(blocks, strengths, problems)
    leaders = attempt(places, count)[: math.ceil(len(places) / REFINED)]
    beside = dict.fromkeys(Place(k + step, strength) for k, strength in leaders for step in (1, -1))
    new = [place for place in beside if 0 <= place.block < blocks and place not in tried]
    ranked = attempt(new[: max(left, 0) // count], count)
    while count < problems and len(ranked) > 1:
        rounds = max(1, round(math.log2(problems / count)))
        more = problems if rounds == 1 else 2 * count
        keep = min(max(left // rounds // (more - count), 2), len(ranked))
        if (more := min(more, count + left // keep)) <= count:
            break
        ranked, count = attempt(best(ranked, keep), more), more
    best(ranked, 1)
    return sorted(tried.values(), key=best_first)


class Scan(Frozen):
    """One arm's scan. `shards` has it in each language, and `problems` are the positions to choose on."""

    arm: str
    strengths: tuple[float, ...]
    shards: tuple[Shard, ...]
    problems: tuple[int, ...]

    def at(self, places: Sequence[Place], problems: int) -> list[Shard]:
        """In each language, the baseline and an arm for each place, on the first so many problems."""
        shards = []
        for shard in self.shards:
            placed = {str(place): shard.arms[self.arm].placed(*place) for place in places}
            arms = {BASELINE: ArmSettings()} | placed
            shards.append(shard.but(arms=arms, problems=self.problems[:problems]))
        return shards

    def first_round(self, blocks: int) -> list[Shard]:
        """The only round that follows from the config, in a model of so many blocks."""
        return self.at(*first_round(blocks, self.strengths, len(self.problems)))

    def largest(self, blocks: int) -> Shard:
        """For sizing only: a job as large as the scan can be."""
        budget = scan_budget(blocks, len(self.strengths), len(self.problems))
        problems = tuple(islice(cycle(self.first_round(blocks)[0].problems), budget))
        return self.shards[0].but(languages=tuple(own.languages[0] for own in self.shards), problems=problems)


def scans(study: Study, experiment: Experiment) -> dict[str, Scan]:
    """The scan of each arm that has one."""
    found, choosing = {}, tuple(study.sides["choosing"])
    for trial in (trial for trial in experiment.trials if trial.scanned):
        shards = tuple(own.with_arms([trial.name]) for own in experiment.groups if trial.name in own.arms)
        found[trial.name] = Scan(arm=trial.name, strengths=trial.scanned, shards=shards, problems=choosing)
    return found


def run_scan(own: Scan, work: Work, dumps: str, ran: Ran, scoring: Mapping, **deciding: Any) -> pl.DataFrame:
    """A row for each place tried. The model is loaded once, and only if the store lacks a response.

    `gain` is in the `metric` that decides, against the baseline on the place's `problems`. `share` is the
    place's part of the generations that every block at every strength would take on all choosing problems.
    """
    corpus, blocks = work.inputs.rows("eval"), work.inputs.record(own.shards[0].model.name)["layers"]

    def answer(shard: Shard) -> pl.DataFrame:
        return Responder(shard, arm_edits(shard, work.inputs, dumps=dumps), work, backend, ran).respond()[0]

    @cache
    def choice_at(places: Sequence[Place], problems: int) -> Choice:
        shards = own.at(places, problems)
        reading = dict(enumerate(map(how_to_read, shards)))
        return Choice(scored(reading, corpus, **scoring, read=lambda n: answer(shards[n])), **deciding)

    def measure(places: Sequence[Place], problems: int) -> list[tuple[float, ...]]:
        choice, ids = choice_at(tuple(places), problems), problem_ids(corpus, own.problems[:problems])
        gains = [choice.gains(ids, map(str, places), metric) for metric in (choice.objective, "fidelity")]
        return [tuple(each[str(place)] for each in gains) for place in places]

    with connection(own.shards[0], work) as backend:
        tried = scan(blocks, own.strengths, len(own.problems), measure)
        first = choice_at(*first_round(blocks, own.strengths, len(own.problems)))
    rows = [
        (*one.place, one.problems, one is tried[0], first.objective, *one.gains, one.tied) for one in tried
    ]
    columns = ["block", "strength", "problems", "chosen", "metric", "gain", "fidelity_gain", "tied"]
    share = pl.col("problems") / (blocks * len(own.strengths) * len(own.problems))
    table = pl.DataFrame(rows, columns, orient="row").sort("block", "strength")
    return table.with_columns(share=share, graded=is_graded(first.scores))
