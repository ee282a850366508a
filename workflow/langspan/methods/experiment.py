"""A user's own arms as an experiment, beside the paper's.

Its rounds follow from the config, so its jobs are known before any response is.
"""

import math
from collections.abc import Sequence

from langspan.data.generation import BASELINE
from langspan.study.arms.arm import every_arm
from langspan.study.experiment import OF_THE_PAPER, Experiment, Round, band_fit, edit_jobs
from langspan.study.schema import Study
from langspan.study.settings import ArmSettings, Fit, ScheduleSettings, Shard, Vector

BUDGET = 0.25  # of the generations that trying every arm on every problem would take
FINALISTS = 2


def experiments(study: Study) -> dict[str, Experiment]:
    """All that the study has, by name."""
    found = [make(study) for make in OF_THE_PAPER]
    if study.methods:
        found.append(methods(study))
    return {experiment.name: experiment for experiment in found}


def methods(study: Study) -> Experiment:
    """Every trial of every arm against the baseline, in a job for each model, engine and language."""
    own, trials = study.asked_methods, []
    together: dict[tuple[str, str | None, str], dict[str, ArmSettings]] = {
        (model, None, code): {BASELINE: ArmSettings()} for model in own.models for code in own.languages
    }
    for arm in every_arm(study):
        engine = next((kind.ENGINE for kind in arm.kinds if kind.ENGINE), None)
        for trial in arm.trials():
            trials.append(trial)
            for code in own.languages:
                together.setdefault((arm.model, engine, code), {})[trial.name] = arm.settings(trial, code)
    halving = own.search == "halving"
    cells = tuple(dict.fromkeys(trial.cell for trial in trials if trial.cell))
    return Experiment(
        name="methods",
        generated_by="method_responses",
        scored_by=own.rule,
        groups=[_group(study, *shared, arms) for shared, arms in together.items()],
        rounds=halving_plan(len(trials), **study.sides) if halving else [Round(range(own.problems))],
        tokens_per_job=study.compute.tokens_per_job,
        edits=edit_jobs(study, own.models[0], cells),
        schedule=ScheduleSettings(strength=study.grid.strength, cells=cells) if cells else None,
        fitted_by=["methods"],
        trials=trials,
    )


def _group(
    study: Study, model: str, engine: str | None, language: str, arms: dict[str, ArmSettings]
) -> Shard:
    own = study.asked_methods
    shown = [arm.condition or own.condition for arm in arms.values()]
    pivots = [pivot for condition in shown if (pivot := condition.partition("-")[2])]
    return Shard(
        family="methods",
        name=f"{model}-{language}-{engine}" if engine else f"{model}-{language}",
        model=study.setup(model, answering=True),
        decoding=own.decoding(own.max_new_tokens),
        arms=arms,
        fit=band_fit(study, model) if any(arm.cell for arm in arms.values()) else None,
        conditions=(own.condition,),
        languages=(language,),
        examples=own.examples,
        words=study.words([language, *pivots]),
        group=model if own.grouped else None,
        seed=own.seed,
        samples=own.samples,
        engine=engine,
    )


def halving_plan(arms: int, choosing: Sequence[int], held_out: Sequence[int]) -> list[Round]:
    """Successive halving of `arms` arms beside the baseline. The last round is the winner's held-out test.

    Each round keeps the better half of the arms and doubles the problems, down to two arms on all choosing
    problems. With many arms that costs under a quarter of trying everything. What is left of the quarter then
    makes the early rounds longer, since that is where a good arm is lost by bad luck.
    """
    counts = [arms]
    while counts[-1] > FINALISTS:
        counts.append(math.ceil(counts[-1] / 2))

    def doubling_from(first: float) -> list[Round]:
        """A round that would add no problem is left out."""
        rounds, done = [], 0
        for doublings, count in enumerate(counts):
            if new := choosing[done : math.ceil(first * 2**doublings)]:
                rounds.append(Round(new, count, chosen_on=choosing[:done]))
                done += len(new)
        return [*rounds, Round(held_out, 1, chosen_on=choosing, held_out=True)]

    shortest = len(choosing) / 2 ** (len(counts) - 1)
    plan, budget = doubling_from(shortest), BUDGET * (arms + 1) * (len(choosing) + len(held_out))
    for longer in map(doubling_from, range(math.ceil(shortest), len(choosing) + 1)):
        if planned_problems(longer) > budget:
            break
        plan = longer
    return plan


def planned_problems(plan: Sequence[Round]) -> int:
    """The most generations that a plan takes in each language, the baseline's included."""
    return sum((step.arms + 1) * len(step.problems) for step in plan)


def vector_languages(study: Study, experiment: Experiment) -> list[str]:
    """The languages whose `fit` dumps the vector arms need."""
    fits = [arm.fit for arm in experiment.arms if arm.fit and isinstance(arm.edits, Vector)]
    return [code for code in study.languages if any(code in fit.languages for fit in fits)]


def neuron_fit(experiment: Experiment) -> Fit | None:
    """What neurons are found from, if an arm holds any."""
    return next((arm.fit for arm in experiment.arms if arm.neurons), None)
