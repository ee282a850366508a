"""`blocks: scan`: the model answers at the places that `methods.scan` asks for, and they are scored."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.prompts import problem_ids
from langspan.methods.choice import Choice
from langspan.methods.scan import Place, first_round, scan, scan_budget
from langspan.scoring.grades import is_graded
from langspan.stages.arms import arm_edits
from langspan.stages.inputs import Work
from langspan.stages.responses import Responder, connection
from langspan.stages.scores import how_to_read, scored
from langspan.storage.provenance import Ran
from langspan.study.experiment import Experiment
from langspan.study.schema import Study
from langspan.study.settings import ArmSettings, Frozen, Shard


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
