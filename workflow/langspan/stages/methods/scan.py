"""`blocks: scan`: the model answers at the places that `statistics.scan` asks for, and they are scored."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from langspan.data.generation import BASELINE
from langspan.stages.arms import arm_edits
from langspan.stages.inputs import Inputs
from langspan.stages.methods.choice import problem_ids
from langspan.stages.responses import connection, respond, response_folder
from langspan.stages.scores import how_to_read, scored
from langspan.stages.work import Work
from langspan.statistics.choice import gains_of
from langspan.statistics.scan import Place, scan
from langspan.storage.provenance import Ran
from langspan.study.scans import at_places
from langspan.study.settings import ShardSettings


def scan_table(
    shards: Sequence[ShardSettings],
    inputs: Inputs,
    answer: Callable[[ShardSettings], pl.DataFrame],
    strengths: Sequence[float],
    objective: str,
    scoring: Mapping[str, Any],
) -> pl.DataFrame:
    """A row for each place tried. `shards` has each language's settings, and `answer` gives responses.

    `gain` is in the `metric` that decides, against the baseline on the place's `problems`. `share` is the
    place's part of the generations that every block at every strength would take on all choosing problems.
    """
    corpus, choosing, metric = inputs.rows("eval"), shards[0].problems, objective

    def measure(places: Sequence[Place], problems: int) -> list[tuple[float, ...]]:
        nonlocal metric
        own = [at_places(settings, places, problems) for settings in shards]
        scores = scored(
            dict(enumerate(map(how_to_read, own))), corpus, **scoring, read=lambda n: answer(own[n])
        )
        compared = scores, BASELINE, problem_ids(corpus, choosing[:problems]), list(map(str, places))
        metric, gains = gains_of(*compared, objective)
        return list(zip(gains, gains_of(*compared, "fidelity")[1], strict=True))

    blocks = inputs.record(shards[0].model.name)["layers"]
    tried = scan(blocks, strengths, len(choosing), measure)
    rows = [(*one.place, one.problems, one is tried[0], metric, *one.gains, one.tied) for one in tried]
    columns = ["block", "strength", "problems", "chosen", "metric", "gain", "fidelity_gain", "tied"]
    table = pl.DataFrame(rows, columns, orient="row", schema_overrides={"strength": pl.Float64})
    share = pl.col("problems") / (blocks * len(strengths) * len(choosing))
    return table.with_columns(share=share).sort("block", "strength")


def run_scan(
    shards: Sequence[ShardSettings], work: Work, dumps: str, ran: Ran, **search: Any
) -> pl.DataFrame:
    """`scan_table` on the store's responses. The model is loaded once, and only if the store lacks one."""
    inputs = Inputs(work.results)
    with ExitStack() as stack:
        backend = cache(lambda: stack.enter_context(connection(shards[0], inputs, work)()))

        def answer(settings: ShardSettings) -> pl.DataFrame:
            edits = arm_edits(settings, inputs, "methods", dumps=dumps)
            progress = Path(work.progress, response_folder(settings, inputs))
            options: dict[str, Any] = {"ran": ran, "progress": progress, "since": work.since}
            return respond(settings, inputs, edits, lambda: nullcontext(backend()), **options)[0]

        return scan_table(shards, inputs, answer, **search)
