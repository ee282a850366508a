"""The generation jobs of a study: what each one holds, known from the config alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from langspan.data.generation import BASELINE, Decoding
from langspan.data.prompts import NATIVE, condition_names
from langspan.study.cells import REBATCHED, Cell, control_cells, grid_cells, search_pairs
from langspan.study.fields import Cells

if TYPE_CHECKING:
    from langspan.config import Study

EDITED_FAMILIES = ("grid", "controls", "search")
TYPICAL_RESPONSE = 3000  # tokens: an assumption for sizing jobs whose limit is far higher


@dataclass(frozen=True)
class Shard:
    """One generation job: every arm, under every condition, in every language, on problems `start` to `stop`.

    `family` is the part of the study that it serves. A shard of one of `EDITED_FAMILIES` holds one language.
    One of `conditions` holds one run and seed, and no edits. In later rounds of `methods`, at most
    `most_arms` of the arms still answer. The responses go to `responses/<family>/<name>.parquet`.
    """

    family: str
    name: str
    model: str
    languages: list[str]
    start: int
    stop: int
    examples: int
    decoding: Decoding
    thinking: bool | None
    arms: list[str]
    conditions: list[str]
    run: str | None = None
    seed: int = 0
    round: int = 0
    most_arms: int | None = None
    translations: int = 0  # further steps that its arms take for each problem, at most
    engine: str | None = None  # in place of the study's

    @property
    def answering_arms(self) -> int:
        return min(len(self.arms), self.most_arms or len(self.arms))

    @property
    def generations(self) -> int:
        return self.answering_arms * len(self.conditions) * len(self.languages) * (self.stop - self.start)

    @property
    def expected_tokens(self) -> int:
        """Generated tokens, at the limit or at `TYPICAL_RESPONSE`, whichever is less."""
        steps = self.translations * len(self.languages) * (self.stop - self.start)
        return (self.generations + steps) * min(self.decoding.max_new_tokens, TYPICAL_RESPONSE)


def cells(study: "Study", picked: Cells | None = None) -> list[Cell]:
    """The cells that `picked`, or else `grid.cells`, names. `all` is every dose and further rank."""
    if (names := picked or study.grid.cells) != "all":
        return [Cell.named(name) for name in names]
    return grid_cells(study.rank, study.grid.doses, study.grid.ranks.model_dump())


def controls(study: "Study") -> dict[Cell, Cell]:
    """Each control of `grid.controls` → the grid's cell that it is matched to."""
    return control_cells(cells(study), study.rank, study.grid.controls)


def method_cells(study: "Study") -> list[Cell]:
    """The cells that any of the user's own arms tries."""
    arms = study.methods.arms.values() if study.methods else ()
    return list(dict.fromkeys(cell for arm in arms if arm.cells for cell in cells(study, arm.cells)))


def shards(study: "Study") -> list[Shard]:
    """The generation jobs. `all` runs the `grid` and `conditions` families; `extended` runs the rest too."""
    whole = [*_edited(study), *_prompted(study)]
    return [part for shard in whole for part in split_shard(shard, study.compute.tokens_per_job)]


def _edited(study: "Study") -> Iterator[Shard]:
    grid, own = study.grid, cells(study)
    arms = {
        "grid": [BASELINE, *(cell.name for cell in own)],
        "controls": [REBATCHED] * grid.noise_floor + [cell.control_name for cell in controls(study)],
        "search": list(search_pairs(grid.search)),
    }
    for family in filter(arms.get, EDITED_FAMILIES):
        for language in grid.languages:
            yield Shard(
                family=family,
                name=language,
                model=grid.model,
                languages=[language],
                start=0,
                stop=grid.problems,
                examples=grid.examples,
                decoding=Decoding(grid.max_new_tokens),
                thinking=study.models[grid.model].thinking,
                arms=arms[family],
                conditions=[NATIVE],
            )


def _prompted(study: "Study") -> Iterator[Shard]:
    settings = study.conditions
    for name, run in settings.runs.items():
        for seed in run.seeds:
            yield Shard(
                family="conditions",
                name=f"{name}-seed{seed}",
                model=run.model,
                languages=settings.languages,
                start=0,
                stop=settings.problems,
                examples=settings.examples,
                decoding=Decoding(run.max_new_tokens, run.temperature, run.top_p, run.top_k),
                thinking=run.thinking,
                arms=[BASELINE],
                conditions=condition_names(
                    run.conditions if seed == run.seeds[0] else run.repeated, settings.pivots
                ),
                run=name,
                seed=seed,
            )


def split_shard(shard: Shard, budget: int) -> Iterator[Shard]:
    """By problem, so that identical prompts and the arms of one prompt stay in one job."""
    parts = min(math.ceil(shard.expected_tokens / budget), shard.stop)
    for part in range(parts):
        start, stop = (shard.stop * bound // parts for bound in (part, part + 1))
        yield replace(shard, name=f"{shard.name}-{part}", start=start, stop=stop)
