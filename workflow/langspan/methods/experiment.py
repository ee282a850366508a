"""A user's own arms as an experiment, beside the paper's."""

from langspan.data.generation import BASELINE
from langspan.methods.halving import halving_plan
from langspan.study.arms.arm import every_arm
from langspan.study.experiment import OF_THE_PAPER, Experiment, Round, band_fit, edit_jobs
from langspan.study.schema import Study
from langspan.study.settings import ArmSettings, Fit, ScheduleSettings, Shard, Vector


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


def vector_languages(study: Study, experiment: Experiment) -> list[str]:
    """The languages whose `fit` dumps the vector arms need."""
    fits = [arm.fit for arm in experiment.arms if arm.fit and isinstance(arm.edits, Vector)]
    return [code for code in study.languages if any(code in fit.languages for fit in fits)]


def neuron_fit(experiment: Experiment) -> Fit | None:
    """What neurons are found from, if an arm holds any."""
    return next((arm.fit for arm in experiment.arms if arm.neurons), None)
