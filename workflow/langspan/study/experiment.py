"""An experiment: a baseline and some arms answer the same problems. Here are the paper's four."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from langspan.data.generation import BASELINE, Decoding
from langspan.data.prompts import NATIVE
from langspan.study.arms.kind import Trial
from langspan.study.cells import REBATCHED, Cell
from langspan.study.schema import Study
from langspan.study.settings import (
    ArmSettings,
    BandFit,
    EditsSettings,
    Fitted,
    ScheduleSettings,
    Search,
    Served,
    Shard,
)


@dataclass(frozen=True)
class Round:
    """The baseline and at most `arms` others answer these positions of the corpus. 0 stands for all arms.

    `chosen_on` has the positions whose scores decide which arms.
    """

    problems: Sequence[int]
    arms: int = 0
    chosen_on: Sequence[int] = ()
    held_out: bool = False


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Who answers what, and what must be fitted first. The workflow and `langspan plan` follow from it."""

    name: str  # of its folders
    generated_by: str  # a rule of the workflow
    scored_by: str  # the scoring rule behind its tables
    groups: Sequence[Shard]  # the arms that share a model and a job, without their problems
    rounds: Sequence[Round]
    tokens_per_job: int
    edits: Sequence[EditsSettings] = ()  # a job each
    schedule: ScheduleSettings | None = None
    fitted_by: Sequence[str] = ()  # the experiments whose energies its schedule reads; the last has its edits
    trials: Sequence[Trial] = ()  # the arms that a winner is chosen among

    @cached_property
    def shards(self) -> list[Shard]:
        """Its generation jobs."""
        jobs: list[Shard] = []
        for number in range(len(self.rounds)):
            for group in self.groups:
                jobs += self._split(group, number)
        return jobs

    @property
    def arms(self) -> list[ArmSettings]:
        """Every arm, in every language."""
        return [arm for group in self.groups for arm in group.arms.values()]

    def _split(self, group: Shard, index: int) -> Iterator[Shard]:
        """By problem, so that identical prompts and the arms of one prompt stay in one job."""
        step, count = self.rounds[index], len(self.rounds[index].problems)
        most_arms = step.arms + (BASELINE in group.arms) if step.arms else None
        whole = group.but(problems=tuple(step.problems), round=index, most_arms=most_arms)
        parts = min(math.ceil(whole.expected_tokens / self.tokens_per_job), count)
        name = f"round{index}-{group.name}" if self.trials else group.name
        for part in range(parts):
            start, stop = (count * bound // parts for bound in (part, part + 1))
            yield whole.but(name=f"{name}-{part}", problems=whole.problems[start:stop])


def band_fit(study: Study, model: str) -> BandFit:
    shape = study.grid.model_dump(include={"bands", "shrinkage"})
    return BandFit(model=study.setup(model), languages=tuple(sorted(study.languages)), **shape)


def edit_jobs(study: Study, model: str, cells: Sequence[Cell]) -> list[EditsSettings]:
    """The jobs that fit these cells' edits, each at a share of the blocks. Without cells there are none."""
    edits = {cell.edit: Fitted.of(cell, study.capture.seed) for cell in cells}
    fit, parts = band_fit(study, model), study.compute.layer_jobs
    return [EditsSettings(fit=fit, edits=edits, share=(part, parts)) for part in range(parts) if edits]


def grid(study: Study) -> Experiment:
    """Every cell against the baseline. It also fits the edit that the search scales."""
    schedule = ScheduleSettings(strength=study.grid.strength, cells=tuple(study.cells()))
    fitted = [*study.cells(), Cell("mean_svd", "projection", study.rank)]
    return _edited(study, "grid", {BASELINE: ArmSettings()}, schedule, fitted)


def controls(study: Study) -> Experiment:
    """Label-free projections at the energy of the grid's cells, and the noise floor."""
    own, matches = study.grid, tuple(study.controls.items())
    schedule = ScheduleSettings(strength=own.strength, matches=matches, most=own.control_scale)
    unedited = {REBATCHED: ArmSettings(again=True)} if own.noise_floor else {}
    return _edited(study, "controls", unedited, schedule, list(study.controls))


def search(study: Study) -> Experiment:
    """One of the grid's edits at every pair of strengths."""
    pairs = Search(strengths=tuple(study.grid.search), rank=study.rank, languages=tuple(study.languages))
    return _edited(study, "search", {}, ScheduleSettings(search=pairs), [])


def _edited(
    study: Study, name: str, unedited: dict[str, ArmSettings], schedule: ScheduleSettings, fitted: list[Cell]
) -> Experiment:
    """Greedy responses under a schedule's edits, a language at a time."""
    own = study.grid
    edited = {cell: ArmSettings(edits=dosed) for cell, dosed in schedule.arms(study.capture.seed).items()}
    groups = [
        Shard(
            family=name,
            name=language,
            model=study.setup(own.model, answering=True),
            decoding=Decoding(own.max_new_tokens),
            arms={**unedited, **edited},
            fit=band_fit(study, own.model),
            conditions=(NATIVE,),
            languages=(language,),
            examples=own.examples,
            words=study.words([language]),
        )
        for language in own.languages
    ]
    return Experiment(
        name=name,
        generated_by="edited_responses",
        scored_by=study.statistics.rule,
        groups=groups,
        rounds=[Round(range(own.problems))],
        tokens_per_job=study.compute.tokens_per_job,
        edits=edit_jobs(study, own.model, fitted),
        schedule=schedule,
        fitted_by=["grid", name] if schedule.matches else ["grid"],
    )


def conditions(study: Study) -> Experiment:
    """Each run's unedited responses under the prompt conditions, a seed at a time."""
    own, groups = study.conditions, []
    for name, run in own.runs.items():
        apart = run.server and not run.server.shares_responses
        server = Served.model_validate(run.server, from_attributes=True) if apart else None
        for seed in run.seeds:
            asked = run.conditions if seed == run.seeds[0] else run.repeated
            pivoted = [f"{kind}-{pivot}" for pivot in own.pivots for kind in asked if kind != NATIVE]
            group = Shard(
                family="conditions",
                name=f"{name}-seed{seed}",
                model=study.setup(run.model, answering=True).but(thinking=run.thinking, server=server),
                decoding=run.decoding(run.max_new_tokens),
                arms={BASELINE: ArmSettings()},
                conditions=(NATIVE, *pivoted),
                languages=tuple(own.languages),
                examples=own.examples,
                words=study.words(own.languages + own.pivots),
                run=name,
                seed=seed,
            )
            groups.append(group)
    return Experiment(
        name="conditions",
        generated_by="prompted_responses",
        scored_by=study.statistics.rule,
        groups=groups,
        rounds=[Round(range(own.problems))],
        tokens_per_job=study.compute.tokens_per_job,
    )


OF_THE_PAPER = (grid, controls, search, conditions)
