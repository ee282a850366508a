"""`blocks: scan`: the model answers at the places that `methods.scan` asks for, and they are scored."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.data.prompts import problem_ids
from langspan.methods.choice import gains_of
from langspan.methods.scan import Place, first_round, scan, scan_budget
from langspan.scoring.grades import is_graded
from langspan.stages.arms import arm_edits
from langspan.stages.inputs import Inputs
from langspan.stages.responses import connection, respond, response_folder
from langspan.stages.scores import how_to_read, scored
from langspan.stages.work import Work
from langspan.statistics.samples import Seeds, combined
from langspan.storage.provenance import Ran
from langspan.study.experiment import Experiment
from langspan.study.schema import Study
from langspan.study.settings import Shard


@dataclass(frozen=True)
class Scan:
    """One arm's scan. `shards` has it and the baseline in each language, on the choosing problems alone."""

    arm: str
    strengths: Sequence[float]
    shards: Sequence[Shard]

    def first_round(self, blocks: int) -> list[Shard]:
        """The only round that follows from the config, in a model of so many blocks."""
        first = first_round(blocks, self.strengths, len(self.shards[0].problems))
        return [at_places(shard, *first) for shard in self.shards]

    def largest(self, blocks: int) -> Shard:
        """For sizing only: a job as large as the scan can be."""
        budget = scan_budget(blocks, len(self.strengths), len(self.shards[0].problems))
        problems = tuple(islice(cycle(self.first_round(blocks)[0].problems), budget))
        languages = tuple(shard.languages[0] for shard in self.shards)
        return self.shards[0].with_arms([self.arm]).but(languages=languages, problems=problems)


def scans(study: Study, experiment: Experiment) -> dict[str, Scan]:
    """The scan of each arm that has one."""
    shards: dict[str, list[Shard]] = {}
    for group in experiment.groups:
        for name in (name for name, arm in group.arms.items() if arm.scans):
            own = group.with_arms([BASELINE, name]).but(problems=tuple(study.sides["choosing"]))
            shards.setdefault(name, []).append(own)
    arms = {name: dict(study.asked_methods.arms[name]) for name in shards}
    return {name: Scan(name, arms[name]["strengths"], own) for name, own in shards.items()}


def at_places(shard: Shard, places: Sequence[Place], problems: int) -> Shard:
    """A scan's shard as the baseline and an arm for each place, on its first so many problems."""
    (arm,) = (arm for arm in shard.arms.values() if arm.scans)
    arms = {BASELINE: shard.arms[BASELINE]} | {str(place): arm.placed(*place) for place in places}
    return shard.but(arms=arms, problems=shard.problems[:problems])


def scan_table(
    shards: Sequence[Shard],
    inputs: Inputs,
    answer: Callable[[Shard], pl.DataFrame],
    strengths: Sequence[float],
    objective: str,
    scoring: Mapping[str, Any],
    combine: Seeds = "average",
) -> pl.DataFrame:
    """A row for each place tried. `shards` has each language's settings, and `answer` gives responses.

    `gain` is in the `metric` that decides, against the baseline on the place's `problems`. `share` is the
    place's part of the generations that every block at every strength would take on all choosing problems.
    """
    corpus, choosing = inputs.rows("eval"), shards[0].problems
    metric, graded = objective, False

    def measure(places: Sequence[Place], problems: int) -> list[tuple[float, ...]]:
        nonlocal metric, graded
        own = [at_places(settings, places, problems) for settings in shards]
        scores = scored(
            dict(enumerate(map(how_to_read, own))), corpus, **scoring, read=lambda n: answer(own[n])
        )
        graded = is_graded(scores)
        scores = combined(scores, combine)[0]
        compared = scores, BASELINE, problem_ids(corpus, choosing[:problems]), list(map(str, places))
        metric, gains = gains_of(*compared, objective)
        return list(zip(gains, gains_of(*compared, "fidelity")[1], strict=True))

    blocks = inputs.record(shards[0].model.name)["layers"]
    tried = scan(blocks, strengths, len(choosing), measure)
    rows = [(*one.place, one.problems, one is tried[0], metric, *one.gains, one.tied) for one in tried]
    columns = ["block", "strength", "problems", "chosen", "metric", "gain", "fidelity_gain", "tied"]
    table = pl.DataFrame(rows, columns, orient="row", schema_overrides={"strength": pl.Float64})
    share = pl.col("problems") / (blocks * len(strengths) * len(choosing))
    return table.with_columns(share=share, graded=graded).sort("block", "strength")


def run_scan(shards: Sequence[Shard], work: Work, dumps: str, ran: Ran, **search: Any) -> pl.DataFrame:
    """`scan_table` on the store's responses. The model is loaded once, and only if the store lacks one."""
    inputs = Inputs(work.results)
    with ExitStack() as stack:
        backend = cache(lambda: stack.enter_context(connection(shards[0], inputs, work)()))

        def answer(settings: Shard) -> pl.DataFrame:
            edits = arm_edits(settings, inputs, dumps=dumps)
            progress = Path(work.progress, response_folder(settings, inputs))
            options: dict[str, Any] = {"ran": ran, "progress": progress, "since": work.since}
            return respond(settings, inputs, edits, lambda: nullcontext(backend()), **options)[0]

        return scan_table(shards, inputs, answer, **search)
